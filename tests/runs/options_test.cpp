#include "mixwell/options.hpp"

#include <gtest/gtest.h>

#include <string>
#include <type_traits>

#include "inference/run/record.hpp"
#include "mixwell/error.hpp"

namespace mixwell {
namespace {

// The defaults, but for this option.
SampleOptions changed(const SampleOption& option) {
  SampleOptions options;
  option.visit(options, [&]<class T>(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      value = !value;
    } else if constexpr (std::is_convertible_v<T, std::string>) {
      value = option.choices().empty() ? "other" : option.choices().back();
    } else if constexpr (requires { value.emplace_back(); }) {
      value.emplace_back();
    } else if constexpr (requires { typename T::mapped_type; }) {
      value["x"] = 1;
    } else {
      value = 77;
    }
  });
  return options;
}

TEST(Options, EachCountsInARecordAsItsRoleSays) {
  for (const SampleOption& option : sample_options()) {
    const SampleOptions options = changed(option);
    EXPECT_EQ(run::identity_of(options) != run::identity_of({}),
              option.role == SampleOption::Role::identity)
        << option.name;
    EXPECT_EQ(run::goal_of(options) != run::goal_of({}), option.role == SampleOption::Role::goal)
        << option.name;
  }
}

// Checkpoints hold these, so any change would strand the runs of earlier builds.
TEST(Options, TheDefaultsKeepTheirStoredForm) {
  EXPECT_EQ(run::goal_of({}), "null 400 {} null ");
  std::string identity = run::identity_of({});
  std::erase_if(identity, [](char c) { return c == '"' || c == '\\' || c == ' '; });
  EXPECT_EQ(identity,
            "{adaptation:[],adapts:everything,chains:4,data:,data_seed:null,envelope:null,format:"
            "csv,formula:[,,[]],init:[],init_radius:null,max_depth:10,method:automatic,metric:"
            "automatic,path_length:null,population:null,program:3244421341483603138,proposal:,"
            "recentres:true,save:[],save_warmup:false,seed:null,stages:[],sum_out:true,target_"
            "accept:0.8,thin:null,warmup:null}");
}

TEST(Options, AnErrorNamesTheField) {
  try {
    validate({.max_mcse = {{"a", 1}, {"b", -1}}});
    FAIL();
  } catch (const InputError& error) {
    EXPECT_STREQ(error.what(), "`max_mcse` must be positive");
  }
}

}  // namespace
}  // namespace mixwell
