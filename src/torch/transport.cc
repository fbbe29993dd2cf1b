#include "plugin/transport.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <c10/util/Logging.h>
#include <resolv.h>

#include <chrono>
#include <cstring>
#include <future>
#include <iostream>
#include <sstream>
#include <thread>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>
#include <utility>

namespace boxwright {
namespace {

using Store = c10::intrusive_ptr<c10d::TCPStore>;
using Group = c10::intrusive_ptr<c10d::Backend>;

constexpr std::chrono::milliseconds kPause(100);
// The caller has seen that the board's port is open.
constexpr std::chrono::seconds kToReachBoard(10);
// Whether a worker is slow or gone is for the caller to judge.
constexpr std::chrono::hours kNever(24 * 20);

// c10d asks for the name of each address that it connects to, only for its log. Meanwhile this thread has no
// name server, so that nothing is sent and nothing is waited for.
class WithoutNameServers {
 public:
  WithoutNameServers() {
    res_init();
    count_ = std::exchange(_res.nscount, 0);
  }
  WithoutNameServers(const WithoutNameServers&) = delete;
  WithoutNameServers& operator=(const WithoutNameServers&) = delete;
  ~WithoutNameServers() { _res.nscount = count_; }

 private:
  int count_ = 0;
};

Store OpenStore(const std::string& address, int port, std::optional<int> listener = std::nullopt) {
  // Its warnings come with stack traces, and say no more than its exceptions.
  FLAGS_caffe2_log_level = 3;
  const WithoutNameServers offline;
  Store store =
      c10::make_intrusive<c10d::TCPStore>(address, c10d::TCPStoreOptions{.port = static_cast<uint16_t>(port),
                                                                         .isServer = listener.has_value(),
                                                                         .waitWorkers = false,
                                                                         .timeout = kToReachBoard,
                                                                         .masterListenFd = listener});
  store->setTimeout(kNever);
  return store;
}

class StoreBoard final : public Board {
 public:
  explicit StoreBoard(Store store) : store_(std::move(store)) {}

  void Set(const std::string& key, const std::string& text) override {
    store_->set(key, std::vector<uint8_t>(text.begin(), text.end()));
  }

  std::vector<std::string> Get(const std::vector<std::string>& keys) override {
    std::vector<std::string> texts;
    for (const std::vector<uint8_t>& bytes : store_->multiGet(keys))
      texts.emplace_back(bytes.begin(), bytes.end());
    return texts;
  }

 private:
  Store store_;
};

Group MakeGroup(const Transport::Place& place) {
  const auto options = c10d::ProcessGroupGloo::Options::create(kNever);
  options->devices = {c10d::ProcessGroupGloo::createDeviceForHostname(place.own_address)};
  options->threads = 1;
  return c10::make_intrusive<c10d::ProcessGroupGloo>(OpenStore(place.board_address, place.board_port),
                                                     place.rank, place.size, options);
}

// Gloo greets on standard output, where the result goes.
class Hush {
 public:
  Hush() = default;
  Hush(const Hush&) = delete;
  Hush& operator=(const Hush&) = delete;
  ~Hush() { std::cout.rdbuf(output_); }

 private:
  std::stringbuf ignored_;
  std::streambuf* output_ = std::cout.rdbuf(&ignored_);
};

class GlooCollectives final : public Collectives {
 public:
  GlooCollectives(const Transport::Place& place, std::function<void()> while_waiting)
      : while_waiting_(std::move(while_waiting)) {
    const Hush hush;
    std::packaged_task<Group()> connect([place] { return MakeGroup(place); });
    std::future<Group> connected = connect.get_future();
    std::thread(std::move(connect)).detach();
    Await(connected);
    group_ = connected.get();
  }

  void Sum(std::span<float> values, const std::shared_ptr<void>& owner) override {
    std::vector tensors = {at::from_blob(values.data(), {std::ssize(values)}, [owner](void*) {}, at::kFloat)};
    Await(group_->allreduce(tensors));
  }

  void Sum(std::span<double> values) override {
    OnCopy(values, at::kDouble, [&](std::vector<at::Tensor>& tensors) { return group_->allreduce(tensors); });
  }

  void Broadcast(std::span<std::byte> bytes, int source) override {
    OnCopy(bytes, at::kByte, [&](std::vector<at::Tensor>& tensors) {
      return group_->broadcast(tensors, {.rootRank = source});
    });
  }

 private:
  // Work that is given up may go on writing.
  template <typename T, typename Start>
  void OnCopy(std::span<T> values, at::ScalarType type, const Start& start) {
    std::vector tensors = {at::empty({std::ssize(values)}, type)};
    std::memcpy(tensors[0].data_ptr(), values.data(), values.size_bytes());
    Await(start(tensors));
    std::memcpy(values.data(), tensors[0].data_ptr(), values.size_bytes());
  }

  void Await(const c10::intrusive_ptr<c10d::Work>& work) {
    const auto ended = std::make_shared<std::promise<void>>();
    work->getFuture()->addCallback([ended](c10::ivalue::Future&) { ended->set_value(); });
    Await(ended->get_future());
    work->wait();
  }

  template <typename T>
  void Await(const std::future<T>& future) {
    try {
      while (future.wait_for(kPause) != std::future_status::ready) while_waiting_();
    } catch (...) {
      // Gloo's work cannot be cancelled, and destroying the group would wait for it.
      (void)group_.release();
      throw;
    }
  }

  std::function<void()> while_waiting_;
  Group group_;
};

class C10d final : public Transport {
 public:
  std::unique_ptr<Board> ServeBoard(const std::string& address, int port, int listener) const override {
    return std::make_unique<StoreBoard>(OpenStore(address, port, listener));
  }

  std::unique_ptr<Board> VisitBoard(const std::string& address, int port) const override {
    return std::make_unique<StoreBoard>(OpenStore(address, port));
  }

  std::unique_ptr<Collectives> Connect(const Place& place,
                                       std::function<void()> while_waiting) const override {
    return std::make_unique<GlooCollectives>(place, std::move(while_waiting));
  }
};

}  // namespace
}  // namespace boxwright

const boxwright::Transport* BoxwrightTransport() {
  static const auto* const transport = new boxwright::C10d();
  return transport;
}
