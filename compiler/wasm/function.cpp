// Control flow. wabt gives each block as a tree, so code that cannot be reached is the rest of a list, and is skipped.
#include "wasm/function.h"

#include <llvm/IR/DIBuilder.h>

#include <map>

#include "wasm/calls.h"
#include "wasm/exceptions.h"
#include "wasm/operands.h"

namespace mayfly::translator {
namespace {

/// Where a branch goes, and the values that it carries.
struct Label {
  BasicBlock* block;
  llvm::SmallVector<llvm::PHINode*, 2> values;
};

/// A block that is being translated.
struct Frame {
  Label label;
  BasicBlock* handler;  ///< for exceptions from directly inside it
  Exception caught{};   ///< inside a `catch`
};

class Locals {
 public:
  Locals(Builder& b, const wabt::Func& function) : b_(b) {
    Index end = 0;
    for (const wabt::Type type : function.decl.sig.param_types) type_before_[++end] = type;
    for (const auto& [type, count] : function.local_types.decls()) type_before_[end += count] = type;
  }

  Value* get(Index local) { return b_.CreateLoad(place(local)->getAllocatedType(), place(local)); }
  void set(Index local, Value* value) { b_.CreateStore(value, place(local)); }

 private:
  /// Made on first use, since a few bytes can declare thousands.
  llvm::AllocaInst* place(Index local) {
    llvm::AllocaInst*& found = places_[local];
    if (found) return found;
    llvm::Type* type = b_.type_of(type_before_.upper_bound(local)->second);
    return found = b_.variable(type, llvm::Constant::getNullValue(type));
  }

  Builder& b_;
  std::map<Index, wabt::Type> type_before_;
  llvm::DenseMap<Index, llvm::AllocaInst*> places_;
};

class FunctionTranslator {
 public:
  FunctionTranslator(Builder& b, const wabt::Func& function)
      : b_(b), function_(function), stack_(b), locals_(b, function) {}

  void translate() {
    const wabt::FuncSignature& signature = function_.decl.sig;
    for (const auto [local, value] : llvm::enumerate(receive_parameters(b_, signature))) locals_.set(local, value);
    const Label end = new_label(signature.result_types);
    translate_body({end, nullptr}, function_.exprs, end, 0);
    arrive_at(end);
    if (is_reachable()) emit_return(b_, signature, stack_.pop(signature.GetNumResults()));
  }

 private:
  bool is_reachable() const { return !b_.GetInsertBlock()->getTerminator(); }
  BasicBlock* handler() const { return frames_.back().handler; }
  Frame& frame(Index depth) { return frames_.at(frames_.size() - 1 - depth); }

  Label new_label(const wabt::TypeVector& types) {
    Label label{b_.new_block()};
    for (const wabt::Type type : types)
      label.values.push_back(llvm::PHINode::Create(b_.type_of(type), 2, "", label.block));
    return label;
  }

  /// Sends the top of the stack along a branch that is about to leave the present block.
  BasicBlock* edge_to(const Label& label) {
    for (const auto [phi, value] : llvm::zip(label.values, stack_.top(label.values.size())))
      phi->addIncoming(value, b_.GetInsertBlock());
    return label.block;
  }

  void arrive_at(const Label& label) {
    b_.SetInsertPoint(label.block);
    stack_.push(Values(label.values.begin(), label.values.end()));
    if (llvm::pred_empty(label.block)) b_.CreateUnreachable();
  }

  /// Takes `parameters` values from the stack, and leaves nothing there: the results go to `end`.
  void translate_body(Frame frame, const wabt::ExprList& body, const Label& end, std::size_t parameters) {
    const std::size_t height = stack_.height() - parameters;
    frames_.push_back(std::move(frame));
    for (auto expr = body.begin(); expr != body.end() && is_reachable(); ++expr) emit(*expr);
    if (is_reachable()) b_.CreateBr(edge_to(end));
    frames_.pop_back();
    stack_.cut_to(height);
  }

  void emit_block(const wabt::Block& block) {
    const Label end = new_label(block.decl.sig.result_types);
    translate_body({end, handler()}, block.exprs, end, block.decl.GetNumParams());
    arrive_at(end);
  }

  void emit_loop(const wabt::Block& block) {
    const Label start = new_label(block.decl.sig.param_types);
    const Label end = new_label(block.decl.sig.result_types);
    b_.CreateBr(edge_to(start));
    stack_.pop(start.values.size());
    arrive_at(start);
    translate_body({start, handler()}, block.exprs, end, start.values.size());
    arrive_at(end);
  }

  void emit_if(const wabt::IfExpr& choice) {
    BasicBlock* then = b_.new_block();
    BasicBlock* otherwise = b_.new_block();
    const Label end = new_label(choice.true_.decl.sig.result_types);
    b_.CreateCondBr(b_.CreateIsNotNull(stack_.pop()), then, otherwise);
    const Values parameters = stack_.pop(choice.true_.decl.GetNumParams());
    for (const auto& [block, body] : {std::pair(then, &choice.true_.exprs), std::pair(otherwise, &choice.false_)}) {
      b_.SetInsertPoint(block);
      stack_.push(parameters);
      translate_body({end, handler()}, *body, end, parameters.size());
    }
    arrive_at(end);
  }

  void emit_br_if(const Label& label) {
    Value* condition = b_.CreateIsNotNull(stack_.pop());
    BasicBlock* otherwise = b_.new_block();
    b_.CreateCondBr(condition, edge_to(label), otherwise);
    b_.SetInsertPoint(otherwise);
  }

  void emit_br_table(const wabt::BrTableExpr& table) {
    Value* index = stack_.pop();
    // Each label gets one edge, however many cases share it.
    llvm::DenseMap<Index, BasicBlock*> edges;
    const auto edge = [&](const wabt::Var& depth) {
      BasicBlock*& block = edges[depth.index()];
      if (block) return block;
      const llvm::IRBuilderBase::InsertPointGuard place(b_);
      b_.SetInsertPoint(block = b_.new_block());
      b_.CreateBr(edge_to(frame(depth.index()).label));
      return block;
    };
    llvm::SwitchInst* jump = b_.CreateSwitch(index, edge(table.default_target), table.targets.size());
    for (const auto [number, depth] : llvm::enumerate(table.targets))
      if (depth.index() != table.default_target.index()) jump->addCase(b_.getInt32(number), edge(depth));
  }

  void emit_try(const wabt::TryExpr& attempt) {
    const wabt::Block& block = attempt.block;
    const Label end = new_label(block.decl.sig.result_types);
    if (attempt.catches.empty()) {
      const Index depth = attempt.kind == wabt::TryKind::Delegate ? attempt.delegate_target.index() : 0;
      translate_body({end, frame(depth).handler}, block.exprs, end, block.decl.GetNumParams());
    } else {
      Value* instance = b_.instance();
      BasicBlock* own_handler = new_handler(b_);
      translate_body({end, own_handler}, block.exprs, end, block.decl.GetNumParams());
      emit_catches(attempt.catches, enter_handler(b_, own_handler, instance), end);
    }
    arrive_at(end);
  }

  void emit_catches(const wabt::CatchVector& clauses, Value* tag, const Label& end) {
    for (const wabt::Catch& clause : clauses) {
      if (clause.IsCatchAll()) {
        translate_body({end, handler(), {tag, caught_values(b_, std::nullopt)}}, clause.exprs, end, 0);
        return;
      }
      BasicBlock* body = b_.new_block();
      BasicBlock* next = b_.new_block();
      b_.CreateCondBr(b_.CreateICmpEQ(tag, b_.link_word(wabt::ExternalKind::Tag, clause.var.index())), body, next);
      b_.SetInsertPoint(body);
      const Values values = caught_values(b_, clause.var.index());
      stack_.push(values);
      translate_body({end, handler(), {tag, values}}, clause.exprs, end, values.size());
      b_.SetInsertPoint(next);
    }
    emit_throw(b_, {tag}, handler());  // its values are still in the context
  }

  void emit_new_throw(Index tag) {
    const Values values = stack_.pop(b_.plan.module.tags[tag]->decl.GetNumParams());
    emit_throw(b_, {b_.link_word(wabt::ExternalKind::Tag, tag), values}, handler());
  }

  void call(const Callee& callee, const wabt::FuncSignature& signature, bool is_tail) {
    const Values arguments = stack_.pop(signature.GetNumParams());
    if (is_tail)
      emit_tail_call(b_, callee, signature, arguments);
    else
      stack_.push(emit_call(b_, callee, signature, arguments, handler()));
  }

  void call_directly(const wabt::Var& function, bool is_tail) {
    call(direct_callee(b_, function.index()), b_.plan.module.funcs[function.index()]->decl.sig, is_tail);
  }

  void call_indirectly(const auto& instruction, bool is_tail) {
    const Index type = instruction.decl.type_var.index();
    call(indirect_callee(b_, instruction.table.index(), type, stack_.pop()), instruction.decl.sig, is_tail);
  }

  void emit(const wabt::Expr& expr) {
    switch (expr.type()) {
      using enum wabt::ExprType;
      case Block:
        return emit_block(as<wabt::BlockExpr>(expr).block);
      case Loop:
        return emit_loop(as<wabt::LoopExpr>(expr).block);
      case If:
        return emit_if(as<wabt::IfExpr>(expr));
      case Br:
        return void(b_.CreateBr(edge_to(frame(as<wabt::BrExpr>(expr).var.index()).label)));
      case BrIf:
        return emit_br_if(frame(as<wabt::BrIfExpr>(expr).var.index()).label);
      case BrTable:
        return emit_br_table(as<wabt::BrTableExpr>(expr));
      case Return:
        return void(b_.CreateBr(edge_to(frames_.front().label)));
      case Unreachable:
        return b_.trap(b_.getInt32(MAYFLY_WASM_UNREACHABLE));
      case Try:
        return emit_try(as<wabt::TryExpr>(expr));
      case Throw:
        return emit_new_throw(as<wabt::ThrowExpr>(expr).var.index());
      case Rethrow:
        return emit_throw(b_, frame(as<wabt::RethrowExpr>(expr).var.index()).caught, handler());
      case Call:
        return call_directly(as<wabt::CallExpr>(expr).var, false);
      case ReturnCall:
        return call_directly(as<wabt::ReturnCallExpr>(expr).var, true);
      case CallIndirect:
        return call_indirectly(as<wabt::CallIndirectExpr>(expr), false);
      case ReturnCallIndirect:
        return call_indirectly(as<wabt::ReturnCallIndirectExpr>(expr), true);
      case LocalGet:
        return stack_.push(locals_.get(as<wabt::LocalGetExpr>(expr).var.index()));
      case LocalSet:
        return locals_.set(as<wabt::LocalSetExpr>(expr).var.index(), stack_.pop());
      case LocalTee:
        return locals_.set(as<wabt::LocalTeeExpr>(expr).var.index(), stack_.top(1).front());
      default:
        return stack_.emit(expr);
    }
  }

  Builder& b_;
  const wabt::Func& function_;
  Operands stack_;
  Locals locals_;
  std::vector<Frame> frames_;
};

/// Enough DWARF to say which function each instruction was inlined from. There is no source, so no line.
class FunctionNames {
 public:
  explicit FunctionNames(llvm::Module& module) : dwarf_(module), file_(dwarf_.createFile("wasm", "")) {
    module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
    module.addModuleFlag(llvm::Module::Max, "Dwarf Version", 4);
    dwarf_.createCompileUnit(llvm::dwarf::DW_LANG_C, file_, "mayfly-wasm", /*isOptimized=*/true, "", 0, "",
                             llvm::DICompileUnit::LineTablesOnly);
  }
  ~FunctionNames() { dwarf_.finalize(); }

  llvm::DebugLoc add(llvm::Function& function, llvm::StringRef name) {
    function.setSubprogram(dwarf_.createFunction(file_, name, "", file_, 0, dwarf_.createSubroutineType({}), 0,
                                                 llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition));
    return llvm::DILocation::get(function.getContext(), 0, 0, function.getSubprogram());
  }

 private:
  llvm::DIBuilder dwarf_;
  llvm::DIFile* file_;
};

}  // namespace

void translate_functions(Builder& b, const Part& part) {
  FunctionNames names(b.output);
  const auto define = [&](Index index, llvm::GlobalValue::LinkageTypes linkage) {
    llvm::Function* function = declare_function(b, index);
    function->setLinkage(linkage);
    b.begin(function);
    b.SetCurrentDebugLocation(names.add(*function, b.plan.function_names[index]));
    FunctionTranslator(b, *b.plan.module.funcs[index]).translate();
  };
  using enum llvm::GlobalValue::LinkageTypes;
  for (const Index index : part.functions)
    define(index, b.plan.partition.is_public[index] ? ExternalLinkage : InternalLinkage);
  for (const Index index : part.borrowed) define(index, AvailableExternallyLinkage);
}

}  // namespace mayfly::translator
