// usage: find_objects MODEL_DIR PHOTO...

#include <boxwright/boxwright.h>

#include <print>

int main(int argc, char** argv) {
  try {
    boxwright::api::Detector detector(argc > 1 ? argv[1] : "");
    for (int i = 2; i < argc; ++i) {
      for (const auto& [label, class_id, score, box] : detector.Detect(argv[i]))
        std::println("{} {:.2f} {::.3f}", label, score, box);
    }
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
