#include "wasm/glue.h"

#include <llvm/Support/FormatVariadic.h>

#include "wasm/calls.h"
#include "wasm/exceptions.h"
#include "wasm/operands.h"
#include "wasm/symbols.h"
#include "wasm/tables.h"

namespace mayfly::translator {
namespace {

/// A jump, so that a backtrace begins in the function that trapped.
std::string trap_routine() {
  return llvm::formatv(R"(
    .text
    .globl {0}
  {0}:
    .cfi_startproc
    mov %edi, %esi
    mov ${1}, %edi
    jmp *{2}
    .cfi_endproc
  )",
                       symbols::trap, std::to_underlying(MAYFLY_WASM_TRAP),
                       MAYFLY_WASM_SERVICES + MAYFLY_WASM_HYPERCALL * sizeof(std::uint64_t));
}

void define_array(llvm::GlobalVariable* array, llvm::ArrayRef<llvm::Constant*> elements) {
  array->setInitializer(llvm::ConstantArray::get(llvm::cast<llvm::ArrayType>(array->getValueType()), elements));
}

bool fills_fixed_table(const Plan& plan, const wabt::ElemSegment& segment) {
  return segment.kind == wabt::SegmentKind::Active && plan.survey.fixed_tables[segment.table_var.index()];
}

void define_constants(Builder& b) {
  const Plan& plan = b.plan;
  for (const auto [index, elements] : llvm::enumerate(plan.survey.fixed_tables)) {
    if (!elements) continue;
    llvm::GlobalVariable* table = declare_fixed_table(b, index, *elements);
    define_array(table, llvm::map_to_vector(*elements, [&](auto element) { return fixed_element(b, table, element); }));
  }
  for (const auto [index, segment] : llvm::enumerate(plan.module.elem_segments)) {
    if (fills_fixed_table(plan, *segment)) continue;
    const auto place = [&](const wabt::ExprList& element) -> llvm::Constant* {
      const auto function = function_of(element);
      return b.getInt32(function ? plan.layout.descriptor(*function) : 0);
    };
    define_array(declare_element_segment(b, index), llvm::map_to_vector(segment->elem_exprs, place));
  }
  for (const auto [index, segment] : llvm::enumerate(plan.module.data_segments))
    declare_data_segment(b, index)->setInitializer(llvm::ConstantDataArray::get(b.getContext(), segment->data));
}

Values read_slots(Builder& b, Value* slots, const wabt::TypeVector& types) {
  Values values;
  for (const wabt::Type type : types)
    values.push_back(
        b.CreateAlignedLoad(b.type_of(type), b.plus(slots, values.size() * sizeof(mayfly_wasm_slot)), llvm::Align(1)));
  return values;
}

/// Fills each slot whole, so that the host finds nothing of an earlier call in it.
void write_slots(Builder& b, Value* slots, const Values& values) {
  for (const auto [index, value] : llvm::enumerate(values)) {
    Value* bits = b.CreateBitCast(value, b.getIntNTy(value->getType()->getPrimitiveSizeInBits()));
    b.CreateAlignedStore(b.CreateZExt(bits, b.getInt128Ty()), b.plus(slots, index * sizeof(mayfly_wasm_slot)),
                         llvm::Align(1));
  }
}

void define_host_stub(Builder& b, Index function, Index link) {
  const wabt::FuncSignature& signature = b.plan.module.funcs[function]->decl.sig;
  b.begin(declare_function(b, function));
  const Index count = std::max({signature.GetNumParams(), signature.GetNumResults(), 1U});
  Value* slots = b.variable(llvm::ArrayType::get(b.getInt128Ty(), count));
  write_slots(b, slots, receive_parameters(b, signature));
  b.hypercall(MAYFLY_WASM_CALL_HOST, b.instance_word(0), b.getInt64(link), slots);
  emit_return(b, signature, read_slots(b, slots, signature.result_types));
}

/// Returns the values that the engine passed.
Value* begin_entry(Builder& b, llvm::StringRef symbol) {
  b.begin(b.declare(symbol, llvm::FunctionType::get(b.getVoidTy(), {b.pointer, b.pointer}, false)));
  begin_call(b, b.function()->getArg(0));
  return b.function()->getArg(1);
}

void call_from_engine(Builder& b, Index function, Value* slots) {
  const wabt::FuncSignature& signature = b.plan.module.funcs[function]->decl.sig;
  Callee callee = direct_callee(b, function);
  callee.may_return_elsewhere = false;  // the engine does not mind
  write_slots(b, slots, emit_call(b, callee, signature, read_slots(b, slots, signature.param_types)));
}

void define_entry(Builder& b, Index function) {
  if (b.output.getFunction(symbols::entry(function))) return;
  call_from_engine(b, function, begin_entry(b, symbols::entry(function)));
  b.CreateRetVoid();
}

/// An import that another instance supplies gets a copy of that one's descriptor. Every other function gets its own.
void fill_descriptors(Builder& b) {
  const Layout& layout = b.plan.layout;
  auto* row = llvm::StructType::get(b.i32, b.i32, b.i32);  // its code, and the places of its type's id and of its link
  llvm::GlobalVariable* rows = b.declare_constant("descriptors", llvm::ArrayType::get(row, layout.referenced().size()));
  define_array(rows, llvm::map_to_vector(layout.referenced(), [&](Index function) {
                 const auto link = layout.link_of(wabt::ExternalKind::Func, function);
                 return llvm::ConstantStruct::get(
                     row, distance_to(b, rows, function),
                     b.getInt32(Layout::type_id(b.plan.module.funcs[function]->decl.type_var.index())),
                     b.getInt32(link ? layout.link(*link) : 0));
               }));
  b.repeat(b.getInt64(layout.referenced().size()), [&](Value* index) {
    const auto column = [&](unsigned number) {
      return b.CreateSExt(b.CreateLoad(b.i32, b.CreateGEP(row, rows, {index, b.getInt32(number)})), b.i64);
    };
    const auto word_at = [&](Value* place) { return b.load(Region::instance, b.i64, b.plus(b.instance(), place)); };
    Value* descriptor = b.plus(b.in_instance(layout.descriptors()), b.CreateMul(index, b.getInt64(sizeof(Descriptor))));
    const auto set = [&](std::size_t field, Value* word) {
      b.store(Region::instance, word, b.plus(descriptor, field));
    };
    set(offsetof(Descriptor, code), b.CreateAdd(column(0), b.CreatePtrToInt(rows, b.i64)));
    set(offsetof(Descriptor, type_id), word_at(column(1)));
    set(offsetof(Descriptor, instance), b.instance_word(0));
    set(offsetof(Descriptor, memory), first_memory(b));

    Value* link = column(2);
    Value* supplied = word_at(link);
    b.rarely(b.CreateIsNotNull(b.CreateBinaryIntrinsic(llvm::Intrinsic::umin, link, supplied)), [&] {
      for (std::size_t field = 0; field < sizeof(Descriptor); field += sizeof(std::uint64_t))
        set(field, b.load(Region::instance, b.i64, b.plus(b.in_tenant(supplied), field)));
    });
  });
}

/// Emits steps into a run of small functions, since LLVM's time for one grows faster than its size.
class Steps {
 public:
  explicit Steps(Builder& b) : b_(b) {}

  void next() {
    constexpr unsigned in_each_function = 32;
    if (count_++ % in_each_function != 0) return;
    if (!functions_.empty()) b_.CreateRetVoid();
    functions_.push_back(
        b_.declare(symbols::numbered("steps", functions_.size()), llvm::FunctionType::get(b_.getVoidTy(), false)));
    b_.begin(functions_.back());
  }

  std::vector<llvm::Function*> finish() {
    b_.CreateRetVoid();
    return functions_;
  }

 private:
  Builder& b_;
  unsigned count_ = 0;
  std::vector<llvm::Function*> functions_;
};

void apply_segments(Builder& b, Steps& steps) {
  const Plan& plan = b.plan;
  for (const auto [index, segment] : llvm::enumerate(plan.module.elem_segments)) {
    if (segment->kind == wabt::SegmentKind::Passive || fills_fixed_table(plan, *segment)) continue;
    steps.next();
    if (segment->kind == wabt::SegmentKind::Active)
      Table(b, segment->table_var.index())
          .init(evaluate(b, segment->offset), index, b.getInt32(0), b.getInt32(segment->elem_exprs.size()));
    b.drop_segment(plan.layout.element_segment(index));
  }
  for (const auto [index, segment] : llvm::enumerate(plan.module.data_segments)) {
    if (segment->kind != wabt::SegmentKind::Active) continue;
    steps.next();
    Memory(b, segment->memory_var.index())
        .init(evaluate(b, segment->offset), index, b.getInt32(0), b.getInt32(segment->data.size()));
    b.drop_segment(plan.layout.data_segment(index));
  }
}

void define_initialize(Builder& b) {
  const wabt::Module& module = b.plan.module;
  const Layout& layout = b.plan.layout;
  Steps steps(b);
  steps.next();
  if (!layout.referenced().empty()) fill_descriptors(b);
  for (Index global = module.num_global_imports; global < module.globals.size(); ++global) {
    steps.next();
    set_global(b, global, evaluate(b, module.globals[global]->init_expr));
  }
  for (const auto [index, exported] : llvm::enumerate(module.exports)) {
    steps.next();
    Value* word = b.link_word(exported->kind, exported->var.index());
    b.store(Region::instance, word, b.in_instance(layout.link(layout.link_of_export(index))));
  }
  apply_segments(b, steps);
  const std::vector<llvm::Function*> functions = steps.finish();

  Value* slots = begin_entry(b, symbols::initialize);
  for (llvm::Function* function : functions) b.CreateCall(function);
  for (const wabt::Var* start : module.starts) call_from_engine(b, start->index(), slots);
  b.CreateRetVoid();
}

}  // namespace

void emit_glue(Builder& b) {
  b.output.setModuleInlineAsm(trap_routine() + exception_routines());
  define_constants(b);
  for (Index function = 0; const auto link = b.plan.layout.link_of(wabt::ExternalKind::Func, function); ++function)
    define_host_stub(b, function, *link);
  for (const wabt::Export* exported : b.plan.module.exports)
    if (exported->kind == wabt::ExternalKind::Func) define_entry(b, exported->var.index());
  define_initialize(b);
}

}  // namespace mayfly::translator
