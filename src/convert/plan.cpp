#include <cstring>
#include "convert/routes.hpp"
#include "device/cuda.hpp"
#include "view/storage.hpp"
namespace interlane {
namespace detail {
struct plan_state {
  std::vector<std::size_t> sources;
};
}  // namespace detail
plan::plan(const schema& r, const layout& a, const layout& b) : plan(r, a, r, b) {}
plan::plan(const schema& a, const layout&, const schema& b, const layout&, const field_map& m)
    : state_(
          std::make_shared<detail::plan_state>(detail::plan_state{detail::match_leaves(a, b, m)})) {
}
plan::plan(const dynamic_view& a, const dynamic_view& b, const field_map& m)
    : plan(a.schema(), "aos", b.schema(), "aos", m) {}
void plan::run(const dynamic_view& a, const dynamic_view& b, const convert_options&) const {
  for (std::size_t l = 0; l < state_->sources.size(); ++l)
    for (std::size_t i = 0; i < b.size(); ++i)
      std::memcpy(b.address(l, i), a.address(state_->sources[l], i),
                  b.schema().leaves()[l].type.size);
}
void convert(const dynamic_view& a, const dynamic_view& b, const convert_options& o) {
  plan(a, b).run(a, b, o);
}
void convert(const dynamic_view& a, const dynamic_view& b, const field_map& m,
             const convert_options& o) {
  plan(a, b, m).run(a, b, o);
}
}  // namespace interlane
