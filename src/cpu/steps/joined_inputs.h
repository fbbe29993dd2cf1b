#pragma once

#include <algorithm>
#include <span>

#include "cpu/step.h"

namespace boxwright::cpu {

// Tensors that are read as one, side by side along their channels. All or none of them take a gradient.
class JoinedInputs {
 public:
  explicit JoinedInputs(std::span<const Operand> parts) : parts_(parts) {}

  bool take_gradient() const { return parts_[0].takes_gradient; }

  void Read(Run run, Range slice, Rows<float> out) const {
    ForEach(slice,
            [&](const Operand& part, Range own, int64_t at) { part->Read(run, own, out.From(0, at)); });
  }
  void Deposit(const Piece& piece, Run run, Range slice, Rows<const float> incoming) const {
    ForEach(slice, [&](const Operand& part, Range own, int64_t at) {
      part.Deposit(piece, run, own, incoming.From(0, at));
    });
  }
  void DepositZeros(Run run, Range slice) const {
    ForEach(slice, [&](const Operand& part, Range own, int64_t) { part->DepositZeros(run, own, part.adds); });
  }
  void ExpectValues(Lookahead& lookahead, Run run, Range slice) const {
    ForEach(slice, [&](const Operand& part, Range own, int64_t) { part->ExpectValues(lookahead, run, own); });
  }
  void ExpectDeposit(Lookahead& lookahead, Run run, Range slice) const {
    ForEach(slice,
            [&](const Operand& part, Range own, int64_t) { part->ExpectDeposit(lookahead, run, own); });
  }

 private:
  // Calls visit(a part, its own channels in the slice, where in the slice those begin).
  template <typename Visit>
  void ForEach(Range slice, const Visit& visit) const {
    int64_t first = 0;
    for (const Operand& part : parts_) {
      const Range own = {std::max<int64_t>(slice.begin - first, 0),
                         std::min(slice.end - first, part->channels())};
      if (own.size() > 0) visit(part, own, first + own.begin - slice.begin);
      first += part->channels();
    }
  }

  std::span<const Operand> parts_;
};

}  // namespace boxwright::cpu
