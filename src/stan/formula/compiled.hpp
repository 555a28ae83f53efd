#pragma once

#include <memory>
#include <utility>

#include "mixwell/stan.hpp"

namespace mixwell::formula {

// A program with a workspace. Each copy has its own, so each chain can call its copy.
class Compiled {
 public:
  explicit Compiled(std::shared_ptr<const StanModel> model)
      : model_(std::move(model)), workspace_(model_->workspace()) {}
  Compiled(const Compiled& other) : Compiled(other.model_) {}
  Compiled& operator=(const Compiled&) = delete;

  Workspace* operator->() const { return workspace_.get(); }

 private:
  std::shared_ptr<const StanModel> model_;
  std::unique_ptr<Workspace> workspace_;
};

}  // namespace mixwell::formula
