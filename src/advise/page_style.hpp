#pragma once

namespace interlane::detail {

inline constexpr const char* page_style = R"(
:root { color-scheme: light dark; --page: #f5f6f9; --card: #fff; --ink: #1a2030; --soft: #5d667a;
  --rule: #dfe3ec; --good: #12805c; --bad: #d23f45; --bar: #9aa6c0; }
@media (prefers-color-scheme: dark) {
  :root { --page: #11141c; --card: #1b202c; --ink: #e8ebf3; --soft: #9ca6bb; --rule: #2f3648;
    --good: #3cc896; --bad: #f4696e; --bar: #5d6a88; }
}
* { box-sizing: border-box; }
body { margin: 0 auto; max-width: 1320px; padding: 28px 24px; background: var(--page);
  color: var(--ink); font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
code, h3, .name { font-family: ui-monospace, "DejaVu Sans Mono", monospace; }
code { font-size: .88em; }
h1 { margin: 0 0 4px; font-size: 26px; letter-spacing: -.02em; }
h2 { margin: 26px 0 10px; font-size: 17px; }
h2 code { margin-left: 6px; font-weight: 400; color: var(--soft); }
h3 { margin: 0 0 10px; font-size: 16px; }
h4 { margin: 12px 0 4px; font-size: 12px; font-weight: 400; color: var(--soft); }
p { margin: 4px 0; }
header p, small, footer { color: var(--soft); }
footer { margin-top: 20px; font-size: 13px; }
.card { padding: 16px 18px; border: 1px solid var(--rule); border-radius: 12px;
  background: var(--card); min-width: 0; }
.cards { display: grid; gap: 14px; grid-template-columns: repeat(auto-fit, minmax(min(300px, 100%), 1fr)); }
.cards .card { max-width: 640px; }
.row { display: grid; grid-template-columns: minmax(0, 2fr) minmax(0, 7fr) 130px; gap: 2px 16px;
  padding: 7px 0; border-bottom: 1px solid var(--rule); }
.row small { grid-column: 2 / 4; font-size: 13px; }
.name { grid-row: span 2; font-size: 14px; }
.time { text-align: right; font-variant-numeric: tabular-nums; }
.time span { display: inline-block; min-width: 56px; color: var(--soft); }
.best .name, .best .time { color: var(--good); font-weight: 700; }
.notes { margin-top: 12px; }
.paste { display: block; margin-top: 10px; padding: 9px 12px; border-radius: 8px;
  background: var(--page); user-select: all; }
header .verdict { font-size: 19px; font-weight: 700; color: var(--good); }
.map { margin-bottom: 10px; overflow-x: auto; }
.map table { border-spacing: 3px; white-space: nowrap; }
.map th { padding: 0 8px; font-weight: 400; }
.map th[scope=row] { padding-left: 0; text-align: left; }
.map th small { display: block; }
.map td { min-width: 52px; padding: 3px 8px; border-radius: 6px; font-size: 13px; text-align: center; }
.map .how { text-align: left; }
.read, .written, .both { color: #fff; }
.read { background: #2f6fdd; } .written { background: #b8560b; } .both { background: #8443c0; }
.idle { background: var(--page); }
dl { display: flex; justify-content: space-between; gap: 12px; margin: 0; }
dl div { display: flex; flex-direction: column-reverse; justify-content: flex-end; }
dt { font-size: 12px; color: var(--soft); }
dd { margin: 0; font-size: 22px; font-weight: 700; line-height: 1.15; }
dd.good { color: var(--good); }
dd.bad { color: var(--bad); }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin-top: 10px; font-size: 13px; }
.legend svg { display: inline; width: 12px; height: 12px; margin-right: 5px; vertical-align: -1px; }
svg { display: block; width: 100%; }
.bar { height: 18px; margin-top: 2px; }
.predicted { fill: var(--bar); }
.best .predicted, .word { fill: var(--good); }
.measured { fill: var(--ink); }
.conflict { fill: var(--bad); }
.floor { fill: var(--rule); }
.wasted { opacity: .3; }
.spared { opacity: .09; }
.sector { fill: none; stroke: var(--ink); stroke-width: .7; pointer-events: none; }
.lane { fill: #fff; font-size: 7px; text-anchor: middle; pointer-events: none; }
.axis { fill: var(--soft); font-size: 9px; text-anchor: middle; }
.gap { fill: #8b93a5; } .c0 { fill: #2f6fdd; } .c1 { fill: #d96a12; } .c2 { fill: #9450cf; }
.c3 { fill: #0b8f9c; } .c4 { fill: #d1418d; } .c5 { fill: #6b8e12; } .c6 { fill: #9c6b45; }
.c7 { fill: #50589f; }
@media (max-width: 640px) {
  .row { grid-template-columns: minmax(0, 1fr) 130px; }
  .name, .row small { grid-row: auto; grid-column: 1 / 3; }
}
)";

}  // namespace interlane::detail
