#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/observer.h"
#include "base/tally.h"
#include "base/thread_pool.h"
#include "formats/annotations/annotation_file.h"
#include "prepare/annotation_search.h"

namespace boxwright {

// Where labelled photos are.
struct DataSource {
  std::string images;
  std::string annotations;
  std::optional<AnnotationFormat> format;
  std::optional<std::string> image_list;
  std::optional<std::string> class_names;
  // Whether photos with no annotation are kept, as showing no objects. Unset, only YOLO's are, as it has
  // them.
  std::optional<bool> keep_unannotated;
};

struct LabelledPhoto {
  std::string name;  // Its path from the folder of photos.
  std::string path;
  std::optional<int> file;  // Which of the data set's files annotates it.
  MarkedPhoto marked;       // Its labels are indices into the data set's classes.
};

// Photos paired with what their annotations say. No photo has been opened, and no box judged.
struct DataSet {
  AnnotationFormat format = AnnotationFormat::kVoc;
  std::vector<AnnotationFile> files;  // Only for their units and places: the rest has moved here.
  std::vector<ClassName> classes;     // Those of photos that were not taken too, so that splits agree.
  std::vector<LabelledPhoto> photos;  // By name.
  std::multimap<std::string, std::string> parts;  // Those that the YAML files of YOLO name; see ClassList.
  Tally faults;
};

// Throws only if there is nothing to read; other faults are in the result. Throws Stopped.
DataSet ReadDataSet(const DataSource& source, ThreadPool& pool, Observer& observer);

}  // namespace boxwright
