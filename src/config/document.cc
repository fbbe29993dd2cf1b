#include "config/document.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "config/inert_settings.h"
#include "config/proofreading/proofreader.h"
#include "config/text/text_parser.h"

namespace boxwright::config {
namespace {

constexpr int kMaxFindings = 50;

std::string ValueText(const pb::Message& message, const pb::FieldDescriptor& field) {
  std::string text;
  pb::TextFormat::PrintFieldValueToString(message, &field, -1, &text);
  return text;
}

}  // namespace

Document::Document(std::string type, const std::string& file, std::string_view text)
    : type_(std::move(type)), message_(NewMessage(type_)), places_(file) {
  Merge(file, text);
  if (type_ == kPipelineType && findings_.empty() && message_->ByteSizeLong() == 0) {
    throw Error("config-format", file, "the config is empty",
                "Start from the pipeline.config that comes with your model, or copy the file again.");
  }
}

Document::~Document() = default;

void Document::Merge(const std::string& name, std::string_view text) {
  const SourceText source(name, text);
  const pb::Descriptor& type = *message_->GetDescriptor();
  if (source.faults().empty() && Parses(source.text(), type)) {
    MergeSound(source);
    return;
  }
  const Proof proof = Proofread(source, type, doubts_);
  Add(proof.faults);
  try {
    MergeSound(proof.mended);
  } catch (const Error& error) {
    Add(error.findings());
    throw Error(findings_);
  }
}

void Document::MergeSound(const SourceText& source) {
  MergeText(source, *message_);
  Add(places_.Add(source, type_));
}

Section Document::Root() { return {*this, *message_, ""}; }

void Document::ReportUnread() {
  Harmless harmless;
  ReportUnread(Root(), harmless);
  if (!harmless.queues.empty()) {
    Add({Severity::kAdvice, "config-no-queues", places_.Of(""),
         fmt::format("these settings size the original's buffers and queues, and cost no memory here: {}",
                     fmt::join(harmless.queues, ", ")),
         "They can stay. Boxwright shuffles the records' positions rather than the photos, and reads a photo "
         "only when its batch is near."});
  }
  if (harmless.others.empty()) return;
  Add({Severity::kAdvice, "config-no-effect", places_.Of(""),
       fmt::format("these settings change nothing here: {}", fmt::join(harmless.others, ", ")),
       "They can stay. docs/configuration.md gives the reasons."});
}

void Document::ReportUnread(const Section& section, Harmless& harmless) {
  if (skipped_.contains(section.path_)) return;
  std::vector<const pb::FieldDescriptor*> fields;
  section.message_->GetReflection()->ListFields(*section.message_, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    const std::string path = FieldPath(section.path_, field->name());
    if (skipped_.contains(path)) continue;
    if (!read_.contains(path)) {
      ReportUnreadField(section, *field, harmless);
    } else if (field->message_type() != nullptr && field->is_repeated()) {
      for (const Section& child : section.Children(field->name())) ReportUnread(child, harmless);
    } else if (field->message_type() != nullptr) {
      ReportUnread(section.Child(field->name()), harmless);
    }
  }
}

void Document::ReportUnreadField(const Section& section, const pb::FieldDescriptor& field,
                                 Harmless& harmless) {
  // A block or a member of a oneof means something just by being there.
  std::string value;
  std::string fix = "Remove it.";
  if (!field.is_repeated() && field.message_type() == nullptr && field.containing_oneof() == nullptr) {
    value = ValueText(*section.message_, field);
    const std::string usual = ValueText(*std::unique_ptr<pb::Message>(section.message_->New()), field);
    if (value == usual) return;
    fix = fmt::format("Remove it, or give it its default, {}.", usual);
  }
  const InertSetting* inert = FindInertSetting(ShortName(field.full_name()));
  if (inert == nullptr) {
    section.Refuse(field.name(), value,
                   AsksForOtherTask(ShortName(field.full_name()), value) ? kBoxesAlone : fix);
  } else if (inert->fix.empty()) {
    (inert->sizes_queues ? harmless.queues : harmless.others).emplace(field.name());
  } else {
    section.Report(Severity::kWarning, "config-ignored", field.name(),
                   fmt::format("has no effect: {}", inert->reason), std::string(inert->fix));
  }
}

std::string Document::Print() const {
  pb::TextFormat::Printer printer;
  printer.SetUseUtf8StringEscaping(true);
  std::string text;
  Require(printer.PrintToString(*message_, &text), "a message does not print");
  return text;
}

void Document::Add(Finding finding) {
  if (std::ranges::count(findings_, finding.severity, &Finding::severity) < kMaxFindings &&
      std::ranges::count(findings_, finding) == 0) {
    findings_.push_back(std::move(finding));
  }
}

void Document::Add(const Findings& findings) {
  for (const Finding& finding : findings) Add(finding);
}

}  // namespace boxwright::config
