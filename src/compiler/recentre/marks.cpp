#include "compiler/recentre/marks.hpp"

#include <algorithm>

#include "compiler/ir/propagate.hpp"
#include "compiler/ir/rewriter.hpp"
#include "compiler/lang/annotations.hpp"

namespace mixwell::recentre {
namespace {

using ir::Id, ir::Ids, ir::Op;
using lang::Family, lower::Value;

// Each element of a multivariate prior costs as much as the vector is long.
constexpr double longest_vector = 24;

void add_mark(ir::Builder& out, Mark mark, const Ids& operands) {
  out.append({.op = Op::Record,
              .operands = operands,
              .payload = ir::OutputKey{static_cast<std::int64_t>(mark)}});
}

// Minus the derivative of a standard density's log at `r`.
Id standard_pull(ir::Builder& out, Family family, Id r, Id freedom) {
  if (family == Family::Normal) return r;
  if (family == Family::Logistic) return out.apply(Op::Tanh, {out.mul(r, out.real(0.5))});
  if (family == Family::Laplace) {
    return out.select(out.less(r, out.real(0)), out.real(-1), out.real(1));
  }
  return out.div(out.mul(out.add(freedom, out.real(1)), r),
                 out.add(freedom, out.apply(Op::Square, {r})));
}

void mark_location_scale(ir::Builder& out, Family family, const Ids& arguments) {
  const Id location = arguments[arguments.size() - 2];
  const Id scale = arguments.back();
  const Id pull = standard_pull(out, family, out.div(out.sub(arguments[0], location), scale),
                                arguments.size() == 4 ? arguments[1] : out.real(1));
  add_mark(out, Mark::Prior, {arguments[0], location, scale, out.neg(out.div(pull, scale))});
}

// These two give the mean and standard deviation of the log, or logit, of the variate.
void mark_gamma(ir::Builder& out, Id y, Id shape, Id rate) {
  add_mark(
      out, Mark::Prior,
      {out.apply(Op::Log, {y}),
       out.sub(out.apply(Op::Digamma, {shape}), out.apply(Op::Log, {rate})),
       out.apply(Op::Sqrt, {out.apply(Op::Trigamma, {shape})}), out.sub(shape, out.mul(rate, y))});
}

void mark_beta(ir::Builder& out, Id y, Id a, Id b) {
  const Id variance = out.add(out.apply(Op::Trigamma, {a}), out.apply(Op::Trigamma, {b}));
  add_mark(out, Mark::LogitPrior,
           {y, out.sub(out.apply(Op::Digamma, {a}), out.apply(Op::Digamma, {b})),
            out.apply(Op::Sqrt, {variance}), out.sub(a, out.mul(out.add(a, b), y))});
}

// Each element of a vector is normal, given those before it.
void mark_multi_normal(ir::Builder& out, const lower::Tensor& y, const lower::Tensor& mean,
                       const lower::Tensor& factor) {
  const Id length = factor.dims[0];
  if (out[length].range.high > longest_vector) return;
  out.loop(y.dims.size() == 2 ? y.dims[0] : out.integer(1), [&](Id n) {
    const Id residuals = out.alloc(ir::Type::Real, length, ir::Fill::Zero);
    out.loop(length, [&](Id k) {
      const auto element = [&](const lower::Tensor& vectors) {
        return element_of(out, vectors, vectors.dims.size() == 2 ? Ids{n, k} : Ids{k});
      };
      const Id sum = out.slot(ir::Type::Real);
      out.store(sum, element(mean));
      out.loop(k, [&](Id j) {
        out.accumulate(sum, out.mul(element_of(out, factor, {k, j}), out.load(residuals, j)));
      });
      const Ids arguments{element(y), out.load(sum), element_of(out, factor, {k, k})};
      out.store(residuals, k, out.div(out.sub(arguments[0], arguments[1]), arguments[2]));
      mark_location_scale(out, Family::Normal, arguments);
    });
  });
}

class Marker : public lower::Observer {
 public:
  explicit Marker(const lang::Program& program) : program_(program) {}

  void before_call(lower::Lowering& lowering, const lang::Function& function,
                   const std::vector<Value>& arguments) override {
    const lang::Annotations& known = annotations_of(function);
    if (known.family == Family::None) return;
    ir::Builder& out = lowering.out;
    if (known.support == "vector") {
      mark_multi_normal(out, arguments[0].tensors[0], arguments[arguments.size() - 2].tensors[0],
                        arguments.back().tensors[0]);
      return;
    }
    Ids scalars;
    for (const Value& argument : arguments) {
      if (argument.type != lang::Type{lang::Form::Scalar}) return;
      scalars.push_back(element_of(out, argument.tensors[0], {}));
    }
    if (known.family == Family::Gamma) {
      mark_gamma(out, scalars[0], scalars.size() == 3 ? scalars[1] : out.real(1), scalars.back());
    } else if (known.family == Family::Beta) {
      mark_beta(out, scalars[0], scalars[1], scalars[2]);
    } else if (scalars.size() >= 3) {
      if (known.support == "positive") scalars[0] = out.apply(Op::Log, {scalars[0]});
      mark_location_scale(out, known.family, scalars);
    }
  }

  void at_end(lower::Lowering& lowering) override {
    for (const lang::Block* block : {&program_.transformed_parameters.body, &program_.model}) {
      for (const lang::Stmt& statement : *block) {
        const auto* declare = std::get_if<lang::stmt::Declare>(&statement.node);
        if (declare != nullptr) mark_elements(lowering.out, lowering.look_up(declare->variable));
      }
    }
  }

 private:
  static void mark_elements(ir::Builder& out, const Value& variable) {
    for (const lower::Tensor& tensor : variable.tensors) {
      if (tensor.type != ir::Type::Real || tensor.dims.empty()) continue;
      lower::for_each_index(out, tensor.dims, false, [&](const Ids& at) {
        add_mark(out, Mark::Element, {element_of(out, tensor, at)});
      });
    }
  }

  const lang::Program& program_;
};

// Keeps the marks that can matter, adds those of products, and drops every other effect. What goes
// with them is mostly the likelihood, so that tracing the rest is quick.
class Slicer : public ir::Rewriter {
 public:
  Slicer(const ir::Function& density, std::int64_t dimension)
      : Rewriter(density), usage_(density), most_runs_(4.0 * static_cast<double>(dimension) + 64) {
    const auto is_point = [&](Id id) { return in[id].op == Op::Argument && in[id].is_read_only; };
    varies_ = propagate(in, usage_, is_point, ir::every_use);
    const auto is_linear = [&](Id operand, Id user) { return is_linear_in(in[user], operand); };
    is_affine_ = propagate(in, usage_, is_point, is_linear);
    is_coordinate_ = propagate(in, usage_, is_point, [&](Id operand, Id user) {
      return is_linear(operand, user) && !is_sum(in[user].op) && !scales(in[user], operand);
    });
    const auto scales_affine = [&](Id id) {
      return std::ranges::any_of(in[id].operands, [&](Id operand) {
        return is_affine_[operand] && is_linear(operand, id) && scales(in[id], operand);
      });
    };
    is_scaled_ = propagate(in, usage_, scales_affine, is_linear);
  }

 private:
  static bool is_sum(Op op) { return op == Op::Add || op == Op::Sub || op == Op::Accumulate; }

  // While its other operands are held. A call is taken for a product.
  static bool is_linear_in(const ir::Node& node, Id operand) {
    if (node.op == Op::Load || node.op == Op::Div) return operand == node[0];
    if (node.op == Op::Store) return operand == node[2];
    return is_sum(node.op) || node.op == Op::Neg || node.op == Op::Mul || node.op == Op::Call;
  }

  // Whether it multiplies or divides an operand by something that varies.
  [[nodiscard]] bool scales(const ir::Node& node, Id operand) const {
    if (node.op != Op::Mul && node.op != Op::Div) return node.op == Op::Call;
    return varies_[node[operand == node[0] ? 1 : 0]];
  }

  // Whether it is a coordinate, or a product of one, times something that varies.
  [[nodiscard]] bool is_product(Id id) const {
    const ir::Node& node = in[id];
    return (node.op == Op::Mul || node.op == Op::Div) &&
           std::ranges::any_of(node.operands, [&](Id term) {
             return is_linear_in(node, term) && scales(node, term) &&
                    (is_coordinate_[term] || is_product(term));
           });
  }

  [[nodiscard]] bool can_matter(Id record) const {
    const bool is_element = static_cast<Mark>(in[record].key()) == Mark::Element;
    return (is_element ? is_scaled_ : varies_)[in[record][0]] &&
           expected_runs(in, record) <= most_runs_;
  }

  void visit(Id id) override {
    const ir::Node& node = in[id];
    const auto is_argument = [&](Id buffer) { return in[buffer].op == Op::Argument; };
    if (node.op == Op::Check || node.op == Op::Write || node.op == Op::Print ||
        (node.op == Op::Record && !can_matter(id)) ||
        std::ranges::any_of(buffers_written(node), is_argument)) {
      return;
    }
    copy(id);
    const auto extends = [&](Id user) { return is_product(user); };
    if (is_product(id) && std::ranges::none_of(usage_.users(id), extends)) {
      add_mark(out, Mark::Product, {mapped(id)});
    }
    if (node.op != Op::Mul || expected_runs(in, id) > most_runs_) return;
    for (const auto& [term, factor] : {std::pair(node[0], node[1]), std::pair(node[1], node[0])}) {
      if (is_scaled_[term] && varies_[factor]) {
        add_mark(out, Mark::Rescaling, {mapped(term), mapped(factor)});
      }
    }
  }

  ir::Usage usage_;
  // What a value, or some element of a buffer, may be.
  std::vector<bool> varies_;
  std::vector<bool> is_coordinate_;  // but for a constant factor
  std::vector<bool> is_affine_;      // in some coordinate
  std::vector<bool> is_scaled_;      // affine, with a slope that varies
  double most_runs_;
};

}  // namespace

ir::Function mark_hierarchies(const lower::LoadedProgram& program) {
  Marker marker(program.checked());
  const ir::Function density = program.log_density({.jacobian = false, .prints = false}, &marker);
  return Slicer(density, program.dimension()).rewrite();
}

}  // namespace mixwell::recentre
