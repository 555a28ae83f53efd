#pragma once

#include "mixwell/sample.hpp"
#include "mixwell/shards.hpp"
#include "ranks/layout.hpp"
#include "stan/model/bind.hpp"

namespace mixwell::shards {

// The shards that one rank holds, read and found to fit with all the others.
struct Loaded {
  lang::Program program;
  std::size_t count;
  ranks::Stretch held;
  std::vector<model::Shard> shards{};
  // The first shard, without its rows.
  Data rowless{};
  // Of all the shards.
  std::string hash{};
  tables::Notes notes{};
};

// Every rank calls these.
Loaded load(const StanSource& source, const ShardedData& data, Communicator* job);
Loaded load(const StanSource& source, const SampleOptions& options);
std::unique_ptr<Target> compile(Loaded loaded, const CompileOptions& options, Communicator* job);

}  // namespace mixwell::shards
