#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "base/error.h"
#include "config/proofreading/doubts.h"
#include "config/section.h"
#include "config/text/places.h"

namespace boxwright::config {

// A parsed file: its values, where each was written, which have been read, and what is wrong with them.
class Document {
 public:
  // `type` names a message of the schema. Faults in the text become findings, and the rest of it is kept.
  // Throws if nothing can be made of it.
  Document(std::string type, const std::string& file, std::string_view text);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;
  ~Document();

  // Values replace those of the file, and lists are extended.
  void Merge(const std::string& name, std::string_view text);

  Section Root();
  // Reports each field that was written and not read: it is refused, unless it holds its default or is
  // one of the settings that have no effect.
  void ReportUnread();
  std::string Print() const;

  // Keeps the first 50 of each severity.
  void Add(Finding finding);
  void Add(const Findings& findings);
  const Findings& findings() const { return findings_; }
  const Places& places() const { return places_; }

 private:
  friend class Section;

  // The names of the settings that were written and have no effect.
  struct Harmless {
    std::set<std::string> queues;
    std::set<std::string> others;
  };

  void MergeSound(const SourceText& source);
  void ReportUnread(const Section& section, Harmless& harmless);
  void ReportUnreadField(const Section& section, const google::protobuf::FieldDescriptor& field,
                         Harmless& harmless);

  std::string type_;
  std::unique_ptr<google::protobuf::Message> message_;
  Places places_;
  Doubts doubts_;
  std::set<std::string> read_;
  std::set<std::string> skipped_;
  Findings findings_;
};

}  // namespace boxwright::config
