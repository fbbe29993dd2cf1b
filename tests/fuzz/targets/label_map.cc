#include "config/label_map_file.h"
#include "fuzz/target.h"
#include "storage/system/scratch_file.h"

namespace boxwright::fuzz {

std::vector<std::string> Seeds() {
  return {NumberedLabelMap(3).text,
          "\xEF\xBB\xBF# Pets\r\nitem {\r\n  id: 0\r\n  name: 'background'\r\n}\r\n"
          "item: <name: \"/m/\\x41\" 'b', id: 0x2; display_name: \"\xC3\xA9\">\r\n",
          "item [{id: 1 name: 'a' keypoints {id: 0 label: 'nose'} frequency: RARE ancestor_ids: [2, 3]}]"};
}

void Run(std::string_view input) {
  const LabelMapFile file = LoadLabelMap(ScratchFile("labels.pbtxt", input));
  Require(!file.labels.ClassIds().empty(), "a label map has classes");
  LabelMapFile again;
  Require(IsAccepted([&] { again = LoadLabelMap(ScratchFile("labels.pbtxt", file.text)); }) &&
              again.labels.items() == file.labels.items(),
          "the text that is kept gives the same classes");
}

}  // namespace boxwright::fuzz
