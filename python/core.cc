// boxwright._core: include/boxwright for Python, with the GIL released and Ctrl-C obeyed.

#include <boxwright/boxwright.h>
#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>
#include <utility>

namespace {

namespace nb = nanobind;
namespace api = boxwright::api;

using Array = nb::ndarray<const uint8_t, nb::shape<-1, -1, 3>, nb::c_contig, nb::device::cpu>;
using Clock = std::chrono::steady_clock;

// Paths and names need not be UTF-8.
std::string Text(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// Lets other Python threads run while it lasts.
class Absence {
 public:
  Absence() = default;
  Absence(const Absence&) = delete;
  Absence& operator=(const Absence&) = delete;
  ~Absence() { Return(); }

  void Visit(const std::function<void()>& call) {
    Return();
    call();
    state_ = PyEval_SaveThread();
  }

 private:
  // While Python exits, it ends a daemon thread by unwinding it, which would abort the process. So it waits.
  void Return() {
    try {
      if (state_ != nullptr) PyEval_RestoreThread(std::exchange(state_, nullptr));
    } catch (const abi::__forced_unwind&) {
      while (true) pause();
    }
  }

  PyThreadState* state_ = PyEval_SaveThread();
};

// Python's exceptions must not pass through the library. One that a signal or a callback raises stops the
// work, which can then save, and is raised afterwards.
class Interruption {
 public:
  // Calls Python, whose answer says whether to go on. It is for the thread that began the work.
  void Ask(const std::function<bool()>& call) {
    absence_->Visit([&] {
      try {
        if (!call()) is_stopping_ = true;
      } catch (const std::exception&) {
        if (!raised_) raised_ = std::current_exception();
        is_stopping_ = true;
      }
    });
  }

  // Not too often, since another thread may hold the GIL for milliseconds.
  bool ShouldStop() {
    if (std::this_thread::get_id() == caller_ && !is_stopping_ && Clock::now() > next_look_) {
      Ask([] { return PyErr_CheckSignals() == 0 ? true : throw nb::python_error(); });
      next_look_ = Clock::now() + std::chrono::milliseconds(250);
    }
    return is_stopping_;
  }

  template <typename Work>
  auto During(const Work& work) {
    decltype(work()) result;
    try {
      Absence absence;
      absence_ = &absence;
      result = work();
    } catch (const api::Error&) {
      if (!raised_) throw;
    }
    if (raised_) std::rethrow_exception(raised_);
    return result;
  }

 private:
  Absence* absence_ = nullptr;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point next_look_ = Clock::now() + std::chrono::milliseconds(250);
  std::atomic<bool> is_stopping_ = false;
  std::exception_ptr raised_;
};

std::string Run(const std::vector<nb::bytes>& encoded, bool quiet,
                const std::optional<nb::callable>& after_step) {
  std::vector<std::string> words;
  words.reserve(encoded.size());
  for (const nb::bytes& word : encoded) words.push_back(Text(word));
  Interruption interruption;
  api::RunOptions options = {quiet, [&] { return interruption.ShouldStop(); }};
  if (after_step) {
    options.after_step = [&](const std::string& json) {
      interruption.Ask([&] { return nb::cast<bool>((*after_step)(json)); });
    };
  }
  return interruption.During([&] { return api::Run(words, options); });
}

void Open(api::Detector* detector, const nb::bytes& model_dir, float min_score,
          const std::optional<nb::bytes>& checkpoint, const std::optional<nb::bytes>& config,
          std::optional<int> threads) {
  const std::string folder = Text(model_dir);
  const api::DetectorOptions options = {min_score, checkpoint.transform(Text), config.transform(Text),
                                        threads};
  const Absence absence;
  new (detector) api::Detector(folder, options);
}

nb::list Detect(api::Detector& detector, const nb::list& given) {
  std::vector<Array> arrays;
  std::vector<api::Photo> photos;
  for (const nb::handle one : given) {
    if (nb::isinstance<nb::bytes>(one)) {
      photos.emplace_back(Text(nb::borrow<nb::bytes>(one)));
    } else if (nb::try_cast(one, arrays.emplace_back(), /*convert=*/false)) {
      const Array& array = arrays.back();
      photos.emplace_back(api::Pixels{array.data(), static_cast<int64_t>(array.shape(0)),
                                      static_cast<int64_t>(array.shape(1))});
    } else {
      throw nb::type_error("a photo must be a path, or an array of uint8 with the shape [height, width, 3]");
    }
  }
  Interruption interruption;
  nb::list all;
  for (const auto& found : interruption.During(
           [&] { return detector.Detect(photos, [&] { return interruption.ShouldStop(); }); })) {
    nb::list rows;
    for (const auto& [label, class_id, score, box] : found)
      rows.append(nb::make_tuple(label, class_id, score, nb::make_tuple(box[0], box[1], box[2], box[3])));
    all.append(rows);
  }
  return all;
}

void Translate(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const api::Error& error) {
    const nb::object type = nb::module_::import_("boxwright._results").attr("Error");
    const nb::object message = nb::steal(PyUnicode_DecodeFSDefault(error.what()));
    PyErr_SetObject(type.ptr(), type(message, error.json()).ptr());
  }
}

}  // namespace

NB_MODULE(_core, module) {  // NOLINT: the macro's own names.
  using nb::arg;
  nb::register_exception_translator(Translate);
  module.def("version", api::Version);
  module.def("run", Run, arg("words"), arg("quiet"), arg("after_step").none());
  nb::class_<api::Detector>(module, "Detector")
      .def("__init__", Open, arg("model_dir"), arg("min_score"), arg("checkpoint").none(),
           arg("config").none(), arg("threads").none())
      .def("detect", Detect);
}
