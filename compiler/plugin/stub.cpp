// For `virtine long f(virtine_in(n) const char* p, size_t n)` this writes, in short:
//
//   static mayfly_extent count1(const struct mayfly_value* values) { size_t n = *(size_t*)values[2].address; return
//   (n); } static const struct mayfly_parameter parameters[] = {...}; static const struct mayfly_function function =
//   {"f", &link, ...}; static long stub(const char* v1, size_t v2) { ... if (mayfly_stub_call(&function, values))
//   mayfly_stub_raise(); ... } static void entry(char* frame) { long v0 = f(..., ...); __builtin_memcpy(frame, &v0,
//   sizeof v0); }
//
// The text is both C and C++, except where a signature has C++ types.
#include "plugin/stub.h"

#include <set>

#include "plugin/layout.h"

namespace mayfly::compiler {
namespace {

class StubWriter {
 public:
  explicit StubWriter(const Signature& signature)
      : signature_(signature), parameters_(signature.parameters), ast_(signature.function->getASTContext()) {}

  Stub write() && {
    for (std::size_t index = 0; index < parameters_.size(); ++index) {
      const Parameter& parameter = parameters_[index];
      if (parameter.count) write_extent(own("count", index), *parameter.count, /*after_call=*/false);
      if (parameter.used) write_extent(own("used", index), *parameter.used, /*after_call=*/true);
    }
    write_description();
    write_host_stub();
    write_guest_entry();
    write_binder();
    return std::move(stub_);
  }

 private:
  /// A name at file scope. The function's place tells it from its overloads.
  std::string own(const char* role, std::size_t index = 0) const {
    const clang::FunctionDecl& function = *signature_.function;
    return (llvm::Twine("__virtine_") + role + llvm::Twine(index) + "_" +
            (function.getIdentifier() ? function.getName() : "operator") + "_" +
            llvm::Twine(function.getLocation().getRawEncoding()))
        .str();
  }

  static std::string local(const char* role, std::size_t index) { return "__" + (role + std::to_string(index)); }
  static bool is_range(const Parameter& parameter) { return parameter.passing >= MAYFLY_PASS_VIEW; }
  static clang::QualType object_of(const Parameter& parameter) {
    return parameter.type.getNonReferenceType().getUnqualifiedType();
  }
  std::string quoted_name() const { return '"' + signature_.function->getNameAsString() + '"'; }

  void write_extent(const std::string& name, const Extent& extent, bool after_call) {
    ExtentFunction& function = stub_.extents.emplace_back(name);
    out_ << "static mayfly_extent " << name << "(const struct mayfly_value* __values) {";
    bool result_is_hidden = false;
    for (std::size_t index = parameters_.size(); index-- > 0;) {
      const Parameter& parameter = parameters_[index];
      std::string variable = index > 0 ? extent.scope->getParamDecl(index - 1)->getName().str() : "result";
      if (!llvm::is_contained(words_of(extent.snippet.text), variable)) continue;
      if (index == 0 && (result_is_hidden || !after_call || parameter.passing != MAYFLY_PASS_VALUE)) continue;
      result_is_hidden |= variable == "result";

      bool from_guest = after_call && parameter.out;
      if (from_guest) function.from_guest.push_back(variable);
      bool is_staged = from_guest && parameter.passing == MAYFLY_PASS_POINTER;
      if (is_staged) staged_.insert(index);
      write_variable(variable, index, is_staged);
    }
    out_ << "return " << Snippet{"(", extent.snippet.location} << extent.snippet
         << Snippet{")", extent.snippet.location} << ";}\n";
  }

  void write_variable(const std::string& name, std::size_t index, bool is_staged) {
    const Parameter& parameter = parameters_[index];
    clang::QualType type = object_of(parameter);
    std::string value = "__values[" + std::to_string(index) + "]";
    if (is_range(parameter)) {
      out_ << "const " << type << "& " << name << " = *(const " << type << "*)((mayfly_sequence*)" << value
           << ".address)->object;";
    } else if (parameter.type->isReferenceType()) {
      out_ << type << "& " << name << " = *(" << type << "*)"
           << (is_staged ? value + ".first;" : "*(void**)" + value + ".address;");
    } else if (is_staged) {
      out_ << type << name << " = (" << type << ")" << value << ".first;";
    } else {
      out_ << type << name << " = *(" << type << "*)" << value << ".address;";
    }
  }

  void write_description() {
    std::vector<std::size_t> hole_counts(parameters_.size());
    for (std::size_t index = 0; index < parameters_.size(); ++index) {
      if (parameters_[index].passing == MAYFLY_PASS_NOTHING) continue;
      std::vector<mayfly_hole> holes = holes_of(ast_, parameters_[index].element);
      hole_counts[index] = holes.size();
      if (holes.empty()) continue;
      out_ << "static const struct mayfly_hole " << own("holes", index) << "[] = {";
      for (const mayfly_hole& hole : holes)
        out_ << "{" << hole.offset << "," << hole.length << "," << hole.stride << "," << hole.repeat << "," << hole.keep
             << "},";
      out_ << "};\n";
    }

    out_ << "static const struct mayfly_parameter " << own("parameters") << "[] = {";
    for (std::size_t index = 0; index < parameters_.size(); ++index) {
      const Parameter& parameter = parameters_[index];
      out_ << "{\"" << parameter.name << "\", (enum mayfly_passing)" << parameter.passing << "," << parameter.in << ","
           << parameter.out << "," << parameter.offset << ",{"
           << (parameter.element.isNull() ? 0 : size_of(ast_, parameter.element)) << ","
           << (hole_counts[index] ? own("holes", index) : "0") << "," << hole_counts[index] << "},"
           << (parameter.count ? own("count", index) : "0") << "," << (parameter.used ? own("used", index) : "0")
           << "},";
    }
    out_ << "};\nextern struct mayfly_link " << own("link") << ";\n";
    out_ << "static const struct mayfly_function " << own("function") << " = {" << quoted_name() << ", &" << own("link")
         << ",";
    write_config();
    out_ << "," << signature_.permissive << "," << signature_.frame_size << "," << parameters_.size() << ","
         << own("parameters") << "};\n";
  }

  void write_config() {
    if (!signature_.config) {
      out_ << "0";
      return;
    }
    clang::SourceLocation location = signature_.config->location;
    out_ << Snippet{"&(", location} << *signature_.config << Snippet{")", location};
  }

  /// Room for a value, with no constructor to run.
  void write_storage(const std::string& name, clang::QualType type) {
    out_ << "char " << name << "[sizeof(" << type << ")] __attribute__((__aligned__(__alignof__(" << type << "))));";
  }

  void write_host_stub() {
    const Parameter& result = parameters_[0];
    out_ << "static " << signature_.function->getReturnType() << own("stub") << "(";
    for (std::size_t index = 1; index < parameters_.size(); ++index)
      out_ << (index > 1 ? "," : " ") << parameters_[index].type << local("argument", index);
    out_ << (parameters_.size() == 1 ? "void) {" : ") {");

    std::string values;
    for (std::size_t index = 0; index < parameters_.size(); ++index) {
      if (staged_.contains(index)) write_storage(local("first", index), parameters_[index].element);
      values +=
          "{(void*)" + write_host_value(index) + "," + (staged_.contains(index) ? local("first", index) : "0") + "},";
    }
    out_ << "const struct mayfly_value __values[] = {" << values << "};";
    out_ << "if (mayfly_stub_call(&" << own("function") << ", __values))";
    if (signature_.on_error) {
      clang::SourceLocation location = signature_.on_error->location;
      out_ << Snippet{"return", location} << *signature_.on_error << Snippet{";", location};
    } else {
      out_ << "mayfly_stub_raise();";
    }

    for (std::size_t index = 1; index < parameters_.size(); ++index)
      if (parameters_[index].passing == MAYFLY_PASS_CONTAINER && parameters_[index].out)
        out_ << local("argument", index) << " = " << local("value", index) << ".take();";
    if (result.passing == MAYFLY_PASS_CONTAINER) out_ << "return __value0.take();";
    if (result.passing == MAYFLY_PASS_VALUE) out_ << "return *(" << result.type << "*)__value0;";
    out_ << "}\n";
  }

  /// Declares what a parameter's mayfly_value will address, and gives an expression for that address.
  std::string write_host_value(std::size_t index) {
    const Parameter& parameter = parameters_[index];
    std::string argument = local("argument", index);
    std::string value = local("value", index);
    if (parameter.passing == MAYFLY_PASS_NOTHING) return "0";
    if (is_range(parameter)) {
      bool is_replaced = parameter.passing == MAYFLY_PASS_CONTAINER && parameter.out;
      out_ << (is_replaced ? "mayfly_replaced<" : "mayfly_borrowed<") << object_of(parameter) << "> " << value
           << (index > 0 ? "(" + argument + ");" : ";");
      return "(mayfly_sequence*)&" + value;
    }
    if (index == 0) {
      write_storage(value, parameter.type);
      return value;
    }
    if (!parameter.type->isReferenceType()) return "__builtin_addressof(" + argument + ")";
    out_ << "const void* " << value << " = __builtin_addressof(" << argument << ");";
    return "&" + value;
  }

  std::string elements(std::size_t index) const {
    return "(*(struct mayfly_elements*)(__frame + " + std::to_string(parameters_[index].offset) + "))";
  }

  void write_guest_entry() {
    out_ << "static void " << own("entry") << "(char* __frame) {";
    for (std::size_t index = 0; index < parameters_.size(); ++index) write_guest_preparation(index);

    const Parameter& result = parameters_[0];
    if (result.passing != MAYFLY_PASS_NOTHING) out_ << result.type << "__value0 = ";
    out_ << "(" << signature_.function << ")(";
    for (std::size_t index = 1; index < parameters_.size(); ++index) {
      out_ << (index > 1 ? "," : " ");
      write_guest_argument(index);
    }
    out_ << ");";

    if (result.passing == MAYFLY_PASS_VALUE)
      out_ << "__builtin_memcpy(__frame, __builtin_addressof(__value0), sizeof __value0);";
    for (std::size_t index = 0; index < parameters_.size(); ++index) {
      const Parameter& parameter = parameters_[index];
      if (parameter.passing == MAYFLY_PASS_CONTAINER && parameter.out)
        out_ << "mayfly_publish(" << elements(index) << "," << local("kept", index) << ", static_cast<"
             << object_of(parameter) << "&&>(" << local("value", index) << "));";
      if (parameter.passing == MAYFLY_PASS_ALLOCATION)
        out_ << elements(index) << ".to_free = &" << local("kept", index) << ";";
    }
    out_ << "}\n";
  }

  void write_guest_preparation(std::size_t index) {
    const Parameter& parameter = parameters_[index];
    std::string kept = local("kept", index);
    if (parameter.passing == MAYFLY_PASS_ALLOCATION)
      out_ << "static void* " << kept << "; __builtin_free(" << kept << ");" << kept << " = 0;";
    if (parameter.passing != MAYFLY_PASS_CONTAINER || !parameter.out) return;
    clang::QualType type = object_of(parameter);
    out_ << "static " << type << "* " << kept << ";";
    if (index > 0)
      out_ << type << local("value", index) << " = mayfly_copy_of<" << type << ">(" << elements(index) << ");";
  }

  void write_guest_argument(std::size_t index) {
    const Parameter& parameter = parameters_[index];
    clang::QualType type = object_of(parameter);
    if (parameter.passing == MAYFLY_PASS_VALUE || parameter.passing == MAYFLY_PASS_DESCRIPTOR) {
      out_ << "*(" << type << "*)(__frame + " << parameter.offset << ")";
    } else if (parameter.passing == MAYFLY_PASS_VIEW) {
      out_ << "mayfly_view_of<" << type << ">(" << elements(index) << ")";
    } else if (parameter.passing == MAYFLY_PASS_CONTAINER && parameter.out) {
      out_ << local("value", index);
    } else if (parameter.passing == MAYFLY_PASS_CONTAINER) {
      out_ << "mayfly_copy_of<" << type << ">(" << elements(index) << ")";
    } else if (parameter.type->isReferenceType()) {
      out_ << "static_cast<" << parameter.type << ">(*(" << type << "*)" << elements(index) << ".data)";
    } else {
      out_ << "(" << type << ")" << elements(index) << ".data";
    }
  }

  void write_binder() {
    stub_.binder = own("binder");
    out_ << "static void " << stub_.binder << "(void) { mayfly_stub_bind(" << quoted_name() << ", (void (*)(void))"
         << own("stub") << "," << own("entry") << ", &" << own("link") << ",";
    write_config();
    out_ << ");}\n";
  }

  const Signature& signature_;
  const std::vector<Parameter>& parameters_;
  const clang::ASTContext& ast_;
  Stub stub_;
  Source& out_ = stub_.source;
  std::set<std::size_t> staged_;  // out parameters whose first element an extent reads after the call
};

}  // namespace

Stub write_stub(const Signature& signature) { return StubWriter(signature).write(); }

}  // namespace mayfly::compiler
