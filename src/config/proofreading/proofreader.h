#pragma once

#include "base/error.h"
#include "config/proofreading/doubts.h"
#include "config/text/schema.h"
#include "config/text/source_text.h"

namespace boxwright::config {

struct Proof {
  Findings faults;    // At least one.
  SourceText mended;  // With the near-certain corrections made, and the other faulty settings left out.
};

// Finds all the faults of a text that protobuf's parser, which stops at the first, does not take as a message
// of type `root`. Adds to `doubts` what it leaves out. Throws if nothing can be made of the text.
Proof Proofread(const SourceText& source, const pb::Descriptor& root, Doubts& doubts);

}  // namespace boxwright::config
