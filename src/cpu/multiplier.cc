#include "cpu/multiplier.h"

#include <omp.h>

#include <array>
#include <dnnl.hpp>
#include <map>
#include <vector>

namespace boxwright::cpu {
namespace {

// Images of many shapes would otherwise grow the cache without end.
constexpr size_t kMaxCachedRoutines = 4096;

// oneDNN sizes its work by OpenMP's thread count, which each thread sets for itself.
class OneThread {
 public:
  OneThread() { omp_set_num_threads(1); }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;
  ~OneThread() { omp_set_num_threads(saved_); }

 private:
  int saved_ = omp_get_max_threads();
};

const dnnl::engine& Engine() {
  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  return kEngine;
}

dnnl::memory::desc Matrix(int64_t rows, int64_t columns, int64_t row_stride, int64_t column_stride = 1) {
  return {{rows, columns}, dnnl::memory::data_type::f32, {row_stride, column_stride}};
}

// A primitive with its arguments made once, so that a call only sets their addresses.
class Routine {
 public:
  template <typename Descriptor>
  Routine(const Descriptor& descriptor, std::initializer_list<int> roles) : primitive_(descriptor.get()) {
    for (const int role : roles) {
      memories_.emplace_back(descriptor.query_md(dnnl::query::exec_arg_md, role), Engine(), nullptr);
      arguments_.push_back({role, memories_.back().get()});
    }
    scratch_bytes_ = descriptor.scratchpad_desc().get_size();
  }

  size_t scratch_bytes() const { return scratch_bytes_; }

  void Run(const dnnl::stream& stream, std::initializer_list<const void*> addresses) {
    auto memory = memories_.begin();
    for (const void* address : addresses) (memory++)->set_data_handle(const_cast<void*>(address));
    dnnl::error::wrap_c_api(dnnl_primitive_execute(primitive_.get(), stream.get(),
                                                   static_cast<int>(arguments_.size()), arguments_.data()),
                            "a oneDNN primitive failed");
  }

 private:
  dnnl::primitive primitive_;
  std::vector<dnnl::memory> memories_;
  std::vector<dnnl_exec_arg_t> arguments_;
  size_t scratch_bytes_ = 0;
};

dnnl::primitive_attr OwnScratch() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

Routine MakeProduct(const dnnl::memory::desc& a, const dnnl::memory::desc& b, const dnnl::memory::desc& c,
                    bool add) {
  dnnl::primitive_attr attributes = OwnScratch();
  dnnl::post_ops after;
  if (add) after.append_sum();
  attributes.set_post_ops(after);
  return {dnnl::matmul::primitive_desc(Engine(), a, b, c, attributes),
          {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST, DNNL_ARG_SCRATCHPAD}};
}

}  // namespace

struct Multiplier::Cache {
  enum Kind { kProduct, kTransposedProduct, kTranspose };
  using Key = std::array<int64_t, 7>;

  template <typename Make, typename... Addresses>
  void Run(const Key& key, const Make& make, Addresses... addresses) {
    const OneThread one_thread;
    auto found = routines.find(key);
    if (found == routines.end()) {
      if (routines.size() == kMaxCachedRoutines) routines.clear();
      found = routines.emplace(key, make()).first;
      scratch.resize(std::max(scratch.size(), found->second.scratch_bytes()));
    }
    found->second.Run(stream, {addresses..., scratch.data()});
  }

  dnnl::stream stream{Engine()};
  std::map<Key, Routine> routines;
  std::vector<char> scratch;
};

Multiplier::Multiplier() : cache_(std::make_unique<Cache>()) {}
Multiplier::Multiplier(Multiplier&&) noexcept = default;
Multiplier::~Multiplier() = default;

void Multiplier::Multiply(Sizes sizes, Rows<const float> a, Rows<const float> b, Rows<float> c) {
  const auto make = [&] {
    return MakeProduct(Matrix(sizes.m, sizes.k, a.stride), Matrix(sizes.k, sizes.n, b.stride),
                       Matrix(sizes.m, sizes.n, c.stride), false);
  };
  cache_->Run({Cache::kProduct, sizes.m, sizes.n, sizes.k, a.stride, b.stride, c.stride}, make, a.data,
              b.data, c.data);
}

void Multiplier::AddTransposedProduct(Sizes sizes, Rows<const float> a, Rows<const float> b, Rows<float> c) {
  const auto make = [&] {
    return MakeProduct(Matrix(sizes.m, sizes.k, 1, a.stride), Matrix(sizes.k, sizes.n, b.stride),
                       Matrix(sizes.m, sizes.n, c.stride), true);
  };
  cache_->Run({Cache::kTransposedProduct, sizes.m, sizes.n, sizes.k, a.stride, b.stride, c.stride}, make,
              a.data, b.data, c.data);
}

void Multiplier::Transpose(Extent extent, Rows<const float> in, Rows<float> out) {
  const auto make = [&] {
    return Routine(
        dnnl::reorder::primitive_desc(Engine(), Matrix(extent.rows, extent.channels, in.stride), Engine(),
                                      Matrix(extent.rows, extent.channels, 1, out.stride), OwnScratch()),
        {DNNL_ARG_FROM, DNNL_ARG_TO, DNNL_ARG_SCRATCHPAD});
  };
  cache_->Run({Cache::kTranspose, extent.rows, extent.channels, in.stride, out.stride}, make, in.data,
              out.data);
}

}  // namespace boxwright::cpu
