#include "cpu/steps/partial_gradients.h"

#include <algorithm>

#include "cpu/step.h"

namespace boxwright::cpu {

Rows<float> PartialGradients::Copy(int64_t part) const {
  return {data_ + Size(weights_, part), gradient_leads_ ? PaddedStride(weights_.rows) : weights_.channels};
}

Product PartialGradients::OfTile(int64_t part, Range rows, int64_t pixels, Rows<const float> values,
                                 Rows<const float> gradient, bool add) const {
  if (gradient_leads_) {
    return {weights_.channels,
            rows.size(),
            pixels,
            Elements::Of(gradient).Transposed(),
            PanelsOf(values),
            Copy(part).From(0, rows.begin),
            add,
            true};
  }
  return {rows.size(),        weights_.channels,           pixels, Elements::Of(values).Transposed(),
          PanelsOf(gradient), Copy(part).From(rows.begin), add,    true};
}

void PartialGradients::AddTo(Range rows, Range columns, Rows<float> target) const {
  if (!gradient_leads_) {
    for (int64_t part = 0; part < parts_; ++part)
      ScaleInto({rows.size(), columns.size()}, Copy(part).From(rows.begin, columns.begin), 1, true, target);
    return;
  }
  for (int64_t first = 0; first < columns.size(); first += kLineFloats) {
    const Extent strip = {std::min(kLineFloats, columns.size() - first), rows.size()};
    const auto of = [&](int64_t part) { return Copy(part).From(columns.begin + first, rows.begin); };
    const Rows<float> sum = of(0);
    for (int64_t part = 1; part < parts_; ++part) ScaleInto(strip, of(part), 1, true, sum);
    ProductKernels::Get().transpose(strip, sum, true, target.From(0, first));
  }
}

}  // namespace boxwright::cpu
