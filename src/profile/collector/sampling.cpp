// The second run. A patched kernel is many times slower, so a module is patched only while one of
// the planned calls runs:
//
//   enter cuLaunchKernel    patch the module, or do so when this call loads it
//     launch begins         give the kernel an empty book
//     launch ends           wait for it, and report the book
//   leave cuLaunchKernel    unpatch
//
// Patching inside the launch would wait for a lock that the launch holds. A graph keeps the code
// that it was made with, so its modules are patched from the start until its calls are sampled.

#include <sanitizer.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>
#include <utility>

#include "profile/collector/allocation_table.hpp"
#include "profile/collector/collector.hpp"

// The build defines the path of patch.cu's machine code.
asm(".pushsection .rodata\n.balign 64\n.hidden interlane_patch_image\n"
    ".globl interlane_patch_image\ninterlane_patch_image:\n"
    ".incbin \"" INTERLANE_PATCH_FILE "\"\n.popsection");
extern "C" const char interlane_patch_image[];

namespace interlane::detail {
namespace {

// The first parameters of the driver's launch functions, as a callback gets them. The header
// that NVIDIA has for this does not compile outside the driver.
struct plain_launch {
  CUfunction function;
  unsigned grid[3], block[3], shared_bytes;
  CUstream stream;
  void** arguments;
};
struct extended_launch {
  const CUlaunchConfig* settings;
  CUfunction function;
  void** arguments;
};

struct launch_function {
  Sanitizer_CallbackId id;
  bool is_extended;
};
constexpr launch_function launch_functions[] = {
    {SANITIZER_CBID_DRIVER_API_cuLaunchKernel, false},
    {SANITIZER_CBID_DRIVER_API_cuLaunchKernel_ptsz, false},
    {SANITIZER_CBID_DRIVER_API_cuLaunchCooperativeKernel, false},
    {SANITIZER_CBID_DRIVER_API_cuLaunchCooperativeKernel_ptsz, false},
    {SANITIZER_CBID_DRIVER_API_cuLaunchKernelEx, true},
    {SANITIZER_CBID_DRIVER_API_cuLaunchKernelEx_ptsz, true}};

class access_sampler {
 public:
  access_sampler(const std::filesystem::path& folder, const char* library)
      : folder_(folder), sanitizer_(library) {
    std::ifstream in(folder / "plan", std::ios::binary);
    std::vector<planned_kernel> plan;
    if (!binary_file(in)(plan)) throw std::runtime_error("cannot read which calls to sample");
    for (const planned_kernel& kernel : plan) kernels_[kernel.name] = {kernel};
  }

  void subscribe() {
    Sanitizer_SubscriberHandle handle = nullptr;
    INTERLANE_CALL(sanitizer_, sanitizerSubscribe, &handle, on_event, this);
    for (const Sanitizer_CallbackDomain domain :
         {SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CB_DOMAIN_LAUNCH, SANITIZER_CB_DOMAIN_GRAPHS})
      INTERLANE_CALL(sanitizer_, sanitizerEnableDomain, 1, handle, domain);
    for (const launch_function& launch : launch_functions) {
      INTERLANE_CALL(sanitizer_, sanitizerEnableCallback, 1, handle, SANITIZER_CB_DOMAIN_DRIVER_API,
                     launch.id);
    }
  }

  static void report(const std::filesystem::path& folder, sampling_report news) {
    static std::mutex& appending = *new std::mutex;
    const std::scoped_lock lock(appending);
    std::ofstream out(own_file(folder, "samples"), std::ios::binary | std::ios::app);
    binary_file{out}(news);
  }

 private:
  struct counted_kernel {
    planned_kernel plan;
    std::uint64_t calls = 0;
    std::size_t sampled = 0;

    bool is_done() const { return sampled == plan.calls.size(); }
    /// A planned call that could not be sampled passes to the next.
    bool is_due() const { return !is_done() && plan.calls[sampled] <= calls; }
  };

  struct loaded_module {
    CUcontext context = nullptr;
    std::vector<const counted_kernel*> kernels = {};
    std::uint32_t cubin = 0;
    bool is_patched = false;
  };

  /// A planned call that has begun.
  struct open_launch {
    logged_launch logged;
    CUcontext context;
    CUfunction function;
    book* log;
  };

  /// What a thread is launching: one kernel, or a graph.
  struct thread_launch {
    const counted_kernel* due = nullptr;
    void** arguments = nullptr;
    std::vector<open_launch> open = {};
    std::map<CUfunction, std::uint32_t> calls = {};
  };

  static void on_event(void* self, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id,
                       const void* data) noexcept {
    auto& sampler = *static_cast<access_sampler*>(self);
    try {
      switch (domain) {
        case SANITIZER_CB_DOMAIN_RESOURCE: return sampler.on_resource(id, data);
        case SANITIZER_CB_DOMAIN_GRAPHS: return sampler.on_graph(id, data);
        case SANITIZER_CB_DOMAIN_DRIVER_API:
          return sampler.on_driver_call(id, *static_cast<const Sanitizer_CallbackData*>(data));
        default: return sampler.on_launch(id, *static_cast<const Sanitizer_LaunchData*>(data));
      }
    } catch (const std::exception& fault) {
      report(sampler.folder_, {fault.what()});
    }
  }

  void on_driver_call(Sanitizer_CallbackId id, const Sanitizer_CallbackData& call) {
    const std::scoped_lock lock(mutex_);
    if (call.callbackSite == SANITIZER_API_EXIT) {
      if (threads_.erase(std::this_thread::get_id()) > 0) update_patches();
      return;
    }
    const auto kernel = kernels_.find(std::string_view(call.symbolName ? call.symbolName : ""));
    if (kernel == kernels_.end() || !kernel->second.is_due()) return;
    const bool is_extended =
        std::ranges::find(launch_functions, id, &launch_function::id)->is_extended;
    threads_[std::this_thread::get_id()] = {
        &kernel->second, is_extended
                             ? static_cast<const extended_launch*>(call.functionParams)->arguments
                             : static_cast<const plain_launch*>(call.functionParams)->arguments};
    update_patches();
  }

  void on_resource(Sanitizer_CallbackId id, const void* data) {
    const auto* memory = static_cast<const Sanitizer_ResourceMemoryData*>(data);
    switch (id) {
      case SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_ALLOC:
      case SANITIZER_CBID_RESOURCE_HOST_MEMORY_ALLOC:
      case SANITIZER_CBID_RESOURCE_MEMORY_ALLOC_ASYNC:
        return allocations_.add(memory->address, memory->size);
      case SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_FREE:
      case SANITIZER_CBID_RESOURCE_HOST_MEMORY_FREE:
      case SANITIZER_CBID_RESOURCE_MEMORY_FREE_ASYNC: return allocations_.remove(memory->address);
      case SANITIZER_CBID_RESOURCE_MODULE_LOADED:
        return add_module(*static_cast<const Sanitizer_ResourceModuleData*>(data));
      case SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING: {
        const std::scoped_lock lock(mutex_);
        modules_.erase(static_cast<const Sanitizer_ResourceModuleData*>(data)->module);
        return;
      }
      case SANITIZER_CBID_RESOURCE_STREAM_DESTROY_STARTING: {
        const std::scoped_lock lock(mutex_);
        busy_streams_.erase(static_cast<const Sanitizer_ResourceStreamData*>(data)->hStream);
        return;
      }
      case SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_STARTING: {
        const std::scoped_lock lock(mutex_);
        CUcontext context = static_cast<const Sanitizer_ResourceContextData*>(data)->context;
        spare_books_.erase(context);
        std::erase_if(busy_streams_, [&](const auto& each) { return each.second == context; });
        return;
      }
      default: return;
    }
  }

  void add_module(const Sanitizer_ResourceModuleData& loaded) {
    const std::scoped_lock lock(mutex_);
    loaded_module& module = modules_[loaded.module] = {loaded.context};
    if (loaded.pCubin == nullptr) return;
    const auto mentions = [&](const std::string& name) {
      return memmem(loaded.pCubin, loaded.cubinSize, name.data(), name.size()) != nullptr;
    };
    for (const auto& [name, kernel] : kernels_) {
      if (mentions(name)) module.kernels.push_back(&kernel);
    }
    if (module.kernels.empty()) return;
    if (mentions(".debug_line")) {
      module.cubin = ++cubins_;
      std::ofstream(own_file(folder_, "cubin") += '.' + std::to_string(module.cubin),
                    std::ios::binary)
          .write(loaded.pCubin, static_cast<std::streamsize>(loaded.cubinSize));
    }
    if (needs_patches(module)) patch(loaded.module, module);
  }

  void on_launch(Sanitizer_CallbackId id, const Sanitizer_LaunchData& launch) {
    if (id == SANITIZER_CBID_LAUNCH_BEGIN) begin(launch, launch.hStream);
    if (id == SANITIZER_CBID_LAUNCH_END) end(launch.context, launch.hStream);
  }

  void on_graph(Sanitizer_CallbackId id, const void* data) {
    if (id == SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN) {
      const auto& node = *static_cast<const Sanitizer_GraphNodeLaunchData*>(data);
      if (node.isGraphUpload != 0) return;
      if (node.nodeType == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        allocations_.add(node.memAllocData.address, node.memAllocData.size);
      if (node.nodeType == CU_GRAPH_NODE_TYPE_KERNEL)
        begin(node.launchData, node.launchData.hApiStream);
    } else if (id == SANITIZER_CBID_GRAPHS_LAUNCH_END) {
      const auto& graph = *static_cast<const Sanitizer_GraphLaunchData*>(data);
      const std::scoped_lock lock(mutex_);
      end(graph.context, graph.hStream);
      if (threads_.erase(std::this_thread::get_id()) > 0) update_patches();
    }
  }

  bool needs_patches(const loaded_module& module) const {
    return std::ranges::any_of(module.kernels, [&](const counted_kernel* kernel) {
      return (kernel->plan.in_graphs != 0 && !kernel->is_done()) ||
             std::ranges::any_of(threads_, [&](const auto& each) {
               return each.second.due == kernel || !each.second.open.empty();
             });
    });
  }

  void update_patches() {
    for (auto& [handle, module] : modules_) {
      if (module.is_patched == needs_patches(module)) continue;
      // Code must not change under a kernel that is running.
      for (const auto& [stream, context] : std::exchange(busy_streams_, {}))
        INTERLANE_CALL(sanitizer_, sanitizerStreamSynchronize, stream);
      if (std::exchange(module.is_patched, false)) {
        INTERLANE_CALL(sanitizer_, sanitizerUnpatchModule, handle);
      } else {
        patch(handle, module);
      }
    }
  }

  void patch(CUmodule handle, loaded_module& module) {
    if (spare_books_.try_emplace(module.context).second)
      INTERLANE_CALL(sanitizer_, sanitizerAddPatches, interlane_patch_image, module.context);
    INTERLANE_CALL(sanitizer_, sanitizerPatchInstructions,
                   SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS, handle, "interlane_on_access");
    INTERLANE_CALL(sanitizer_, sanitizerPatchInstructions, SANITIZER_INSTRUCTION_MEMCPY_ASYNC,
                   handle, "interlane_on_copy");
    INTERLANE_CALL(sanitizer_, sanitizerPatchInstructions, SANITIZER_INSTRUCTION_BLOCK_ENTER,
                   handle, "interlane_on_start");
    INTERLANE_CALL(sanitizer_, sanitizerPatchModule, handle);
    module.is_patched = true;
  }

  book* empty_book(CUcontext context, book_settings settings, Sanitizer_StreamHandle stream) {
    std::vector<book*>& spare = spare_books_[context];
    void* log = nullptr;
    if (spare.empty()) {
      INTERLANE_CALL(sanitizer_, sanitizerAlloc, context, &log, sizeof(book));
    } else {
      log = spare.back();
      spare.pop_back();
    }
    INTERLANE_CALL(sanitizer_, sanitizerMemset, log, 0, sizeof(book_index), stream);
    INTERLANE_CALL(sanitizer_, sanitizerMemcpyHostToDeviceAsync, log, &settings, sizeof settings,
                   stream);
    return static_cast<book*>(log);
  }

  void begin(const Sanitizer_LaunchData& launch, Sanitizer_StreamHandle stream) {
    const std::scoped_lock lock(mutex_);
    const auto kernel = kernels_.find(std::string_view(launch.functionName));
    const bool is_due = kernel != kernels_.end() && kernel->second.is_due();
    if (kernel != kernels_.end()) ++kernel->second.calls;
    if (!modules_[launch.module].is_patched) return;
    // The nodes of a graph that call one function get one book, as the first of them decides.
    thread_launch& own = threads_[std::this_thread::get_id()];
    if (own.calls[launch.function]++ > 0) return;
    book* log = nullptr;
    if (is_due)
      log = own.open.emplace_back(open(launch, kernel->second, own.arguments, stream)).log;
    INTERLANE_CALL(sanitizer_, sanitizerSetCallbackData, launch.function, log);
  }

  open_launch open(const Sanitizer_LaunchData& launch, counted_kernel& kernel, void** arguments,
                   Sanitizer_StreamHandle stream) {
    const planned_kernel& plan = kernel.plan;
    logged_launch logged{plan.name};
    launch_facts& facts = logged.facts;
    facts = {.call = plan.calls[kernel.sampled++],
             .blocks = std::uint64_t{launch.gridDim_x} * launch.gridDim_y * launch.gridDim_z,
             .block_threads = launch.blockDim_x * launch.blockDim_y * launch.blockDim_z,
             .cubin = modules_[launch.module].cubin};
    std::uint64_t code_bytes = 0;
    INTERLANE_CALL(sanitizer_, sanitizerGetFunctionPcAndSize, launch.module, launch.functionName,
                   &facts.first_pc, &code_bytes);
    for (std::size_t i = 0; arguments != nullptr && i < plan.pointers.size(); ++i)
      logged.pointers.push_back(*static_cast<const std::uint64_t*>(arguments[plan.pointers[i]]));

    // An odd step does not stay in one column of a grid whose sides are powers of two.
    const auto step = static_cast<std::uint32_t>((facts.blocks - 1) / logged_blocks + 1);
    const book_settings settings{step > 2 ? step | 1 : step, plan.range_step,
                                 static_cast<std::uint32_t>(facts.blocks - 1),
                                 (facts.block_threads - 1) / logged_lanes + 1};
    return {std::move(logged), launch.context, launch.function,
            empty_book(launch.context, settings, stream)};
  }

  void end(CUcontext context, Sanitizer_StreamHandle stream) {
    const std::scoped_lock lock(mutex_);
    busy_streams_[stream] = context;
    const auto own = threads_.find(std::this_thread::get_id());
    if (own == threads_.end()) return;
    const auto calls = std::exchange(own->second.calls, {});
    std::vector<open_launch> ended = std::exchange(own->second.open, {});
    if (ended.empty()) return;
    INTERLANE_CALL(sanitizer_, sanitizerStreamSynchronize, stream);
    for (open_launch& each : ended) {
      read_book(*each.log, each.logged, stream);
      each.logged.facts.calls_in_book = calls.at(each.function);
      each.logged.allocations = allocations_.touched_by(each.logged.warps);
      spare_books_[each.context].push_back(each.log);
      report(folder_, {"", std::move(each.logged)});
    }
    if (std::ranges::all_of(kernels_, [](const auto& each) { return each.second.is_done(); }))
      std::ofstream(folder_ / "done").flush();
  }

  /// `log` is in the GPU's memory.
  void read_book(book& log, logged_launch& logged, Sanitizer_StreamHandle stream) const {
    const auto index = std::make_unique<book_index>();
    INTERLANE_CALL(sanitizer_, sanitizerMemcpyDeviceToHost, index.get(), &log.index, sizeof *index,
                   stream);
    std::vector<std::uint32_t> slots;
    for (std::uint32_t slot = 0; slot < instruction_slots; ++slot) {
      if (index->instructions[slot].pc == 0) continue;
      slots.push_back(slot);
      logged.instructions.push_back(index->instructions[slot]);
    }
    const book_settings& settings = index->settings;
    for (std::uint32_t i = 0; i < logged_warps; ++i) {
      const std::uint64_t block =
          std::uint64_t{i} / 2 * settings.block_step + settings.block_step / 2;
      if (block > settings.last_block || i % 2 >= settings.block_warps) continue;
      logged_warp& warp = logged.warps.emplace_back(logged_warp{i});
      for (const std::uint32_t slot : slots) warp.executions.push_back(index->executions[i][slot]);
      warp.requests.resize(std::min(index->requests[i], requests_of_a_warp));
      if (warp.requests.empty()) continue;
      INTERLANE_CALL(sanitizer_, sanitizerMemcpyDeviceToHost, warp.requests.data(), log.requests[i],
                     warp.requests.size() * sizeof(logged_request), stream);
      for (logged_request& request : warp.requests) {
        request.instruction = static_cast<std::uint32_t>(
            std::ranges::lower_bound(slots, request.instruction) - slots.begin());
      }
    }
  }

  std::filesystem::path folder_;
  nvidia_library sanitizer_;
  allocation_table allocations_;

  /// For the rest. Patching may load code, which calls back.
  std::recursive_mutex mutex_;
  std::map<std::string, counted_kernel, std::less<>> kernels_;
  std::map<CUmodule, loaded_module> modules_;
  std::uint32_t cubins_ = 0;
  std::map<CUcontext, std::vector<book*>> spare_books_;  ///< A context in it has our patches.
  std::map<Sanitizer_StreamHandle, CUcontext> busy_streams_;
  std::map<std::thread::id, thread_launch> threads_;
};

}  // namespace

void start_sampling(const std::filesystem::path& folder, const char* sanitizer) {
  try {
    (new access_sampler(folder, sanitizer))->subscribe();
  } catch (const std::exception& fault) {
    access_sampler::report(folder, {fault.what()});
  }
}

}  // namespace interlane::detail
