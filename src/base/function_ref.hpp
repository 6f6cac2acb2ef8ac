#pragma once

namespace interlane::detail {

template <class Signature>
class function_ref;

/// A parameter that takes any function object, and unlike std::function never allocates.
template <class... Arguments>
class function_ref<void(Arguments...)> {
 public:
  template <class Function>
  function_ref(const Function& function)
      : function_(&function), call_([](const void* erased, Arguments... arguments) {
          (*static_cast<const Function*>(erased))(arguments...);
        }) {}

  void operator()(Arguments... arguments) const { call_(function_, arguments...); }

 private:
  const void* function_;
  void (*call_)(const void*, Arguments...);
};

}  // namespace interlane::detail
