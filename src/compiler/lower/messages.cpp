// Code that writes text: for `print`, and for the message of a failed check.

#include "compiler/lower/lowering.hpp"
#include "mixwell/error.hpp"

namespace mixwell::lower {

using ir::Op;

void Lowering::refuse(const std::string& message) const {
  throw InputError(lang::located(frame_->site, message));
}

void Lowering::require(Id condition, ir::Status status, const Message& message) {
  if (!settings.explains) {
    out.check(condition, status);
    return;
  }
  out.when(out.negate(condition), [&] {
    const std::string place = frame_->site.file ? lang::located(frame_->site, "") : "";
    const std::size_t excerpt = std::min(place.find('\n'), place.size());
    const std::vector<MessagePart> parts = message();
    write(place.substr(0, excerpt));
    const lang::Function* library = frame_->library_function;
    if (library != nullptr && !library->name.starts_with("check_")) write(library->name + ": ");
    for (const MessagePart& part : parts) write(part);
    write(place.substr(excerpt));
    out.check(out.boolean(false), status);
  });
}

void Lowering::write(const MessagePart& part) {
  if (const auto* text = std::get_if<std::string>(&part)) {
    out.append({.op = Op::Write, .payload = std::make_shared<const std::string>(*text)});
  } else if (const Id* number = std::get_if<Id>(&part)) {
    out.append({.op = Op::Write, .operands = {*number}});
  } else {
    write_value(std::get<Value>(part));
  }
}

void Lowering::write_value(const Value& value) {
  const lang::Type& type = value.type;
  if (type.form == lang::Form::String) {
    write(value.text);
    for (const Value& piece : value.pieces) write_value(piece);
  } else if (type.rank() > 0) {
    write("[");
    out.loop(value.dim(0), [&](Id index) {
      out.when(out.as_bool(index), [&] { write(","); });
      write_value(slice(out, value, {index}, element_type(type)));
    });
    write("]");
  } else if (type.form == lang::Form::Tuple) {
    for (int k = 0; k < std::ssize(type.elements); ++k) {
      write(k == 0 ? "(" : ",");
      write_value(member(value, k, type.elements[k]));
    }
    write(")");
  } else if (type.scalar == lang::Scalar::Complex) {
    const Value settled = settle(out, value);
    for (const MessagePart& part : std::initializer_list<MessagePart>{
             "(", settled.tensors[0].scalar, ",", settled.tensors[1].scalar, ")"}) {
      write(part);
    }
  } else {
    write(settle(out, value).scalar());
  }
}

}  // namespace mixwell::lower
