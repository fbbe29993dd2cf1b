#pragma once

#include <concepts>

namespace boxwright {

// For std::visit with one lambda for each alternative.
template <typename... Lambdas>
struct Overloaded : Lambdas... {
  using Lambdas::operator()...;
};
template <typename... Lambdas>
Overloaded(Lambdas...) -> Overloaded<Lambdas...>;

template <typename T, typename... Choices>
concept OneOf = (std::same_as<T, Choices> || ...);

}  // namespace boxwright
