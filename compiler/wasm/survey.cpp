#include "wasm/survey.h"

#include <llvm/ADT/STLExtras.h>
#include <wabt/cast.h>

#include <map>
#include <set>

#include "wasm/refusal.h"

namespace mayfly::translator {
namespace {

using wabt::ExprType;

void for_each_instruction(const wabt::ExprList& list, llvm::function_ref<void(const wabt::Expr&)> visit) {
  for (const wabt::Expr& expr : list) {
    visit(expr);
    if (const auto* block = wabt::dyn_cast<wabt::BlockExpr>(&expr)) {
      for_each_instruction(block->block.exprs, visit);
    } else if (const auto* loop = wabt::dyn_cast<wabt::LoopExpr>(&expr)) {
      for_each_instruction(loop->block.exprs, visit);
    } else if (const auto* choice = wabt::dyn_cast<wabt::IfExpr>(&expr)) {
      for_each_instruction(choice->true_.exprs, visit);
      for_each_instruction(choice->false_, visit);
    } else if (const auto* attempt = wabt::dyn_cast<wabt::TryExpr>(&expr)) {
      for_each_instruction(attempt->block.exprs, visit);
      for (const wabt::Catch& clause : attempt->catches) for_each_instruction(clause.exprs, visit);
    }
  }
}

template <class Instruction>
Index index_in(const wabt::Expr& expr) {
  return wabt::cast<Instruction>(&expr)->var.index();
}

class Surveyor {
 public:
  Surveyor(const wabt::Module& module, Survey& survey) : module_(module), survey_(survey) {}

  void run() {
    for (Index function = 0; function < module_.funcs.size(); ++function) survey_function(function);
    survey_interface();
    survey_tables();
    survey_types();
    for (FunctionFacts& function : survey_.functions) function.escapes |= function.is_referenced;
    for (const Index table : tail_called_tables_) survey_.tail_calls_may_leave |= !survey_.fixed_tables[table];
  }

 private:
  void survey_function(Index index) {
    FunctionFacts& function = survey_.functions[index];
    function.is_referenced |= index < module_.num_func_imports;
    for_each_instruction(module_.funcs[index]->exprs, [&](const wabt::Expr& expr) { note(expr, function); });
    llvm::sort(function.callees);
    function.callees.erase(llvm::unique(function.callees), function.callees.end());
    llvm::erase_if(function.callees, [&](Index callee) { return callee < module_.num_func_imports; });
  }

  void note(const wabt::Expr& expr, FunctionFacts& function) {
    ++function.size;
    switch (expr.type()) {
      case ExprType::Call:
        function.callees.push_back(index_in<wabt::CallExpr>(expr));
        break;
      case ExprType::ReturnCall:
        function.makes_tail_calls = true;
        function.callees.push_back(index_in<wabt::ReturnCallExpr>(expr));
        survey_.tail_calls_may_leave |= function.callees.back() < module_.num_func_imports;
        break;
      case ExprType::CallIndirect:
        require_functions_in(wabt::cast<wabt::CallIndirectExpr>(&expr)->table.index());
        break;
      case ExprType::ReturnCallIndirect: {
        const Index table = wabt::cast<wabt::ReturnCallIndirectExpr>(&expr)->table.index();
        require_functions_in(table);
        function.makes_tail_calls = true;
        tail_called_tables_.insert(table);
        break;
      }
      case ExprType::RefFunc:
        survey_.functions[index_in<wabt::RefFuncExpr>(expr)].is_referenced = true;
        break;
      case ExprType::TableGet:
      case ExprType::TableSet:
      case ExprType::TableGrow:
      case ExprType::TableFill:
      case ExprType::TableCopy:
      case ExprType::TableInit:
        handles_elements_ = true;
        break;
      default:
        break;
    }
  }

  // wabt does not check this, and without it an externref could be called.
  void require_functions_in(Index table) const {
    if (table >= module_.tables.size() || module_.tables[table]->elem_type != wabt::Type::FuncRef)
      refuse("the module is invalid: type mismatch: an indirect call needs a table of funcref");
  }

  void survey_interface() {
    for (const wabt::Export* exported : module_.exports) {
      if (exported->kind == wabt::ExternalKind::Func) survey_.functions[exported->var.index()].is_referenced = true;
      if (exported->kind == wabt::ExternalKind::Table) exported_tables_.insert(exported->var.index());
    }
    for (const wabt::Var* start : module_.starts) survey_.functions[start->index()].escapes = true;
    for (const wabt::Global* global : module_.globals)
      if (const auto function = function_of(global->init_expr)) survey_.functions[*function].is_referenced = true;
  }

  void survey_tables() {
    std::uint64_t room = 1 << 18;  // in elements: a fixed table costs space in the file, even where it is empty
    for (Index table = module_.num_table_imports; table < module_.tables.size(); ++table) {
      const std::uint64_t size = module_.tables[table]->elem_limits.initial;
      if (handles_elements_ || exported_tables_.contains(table) || size > room) continue;
      survey_.fixed_tables[table].emplace(size);
      room -= size;
    }
    for (const wabt::ElemSegment* segment : module_.elem_segments) {
      if (segment->kind != wabt::SegmentKind::Active) continue;
      std::optional<FixedTable>& table = survey_.fixed_tables[segment->table_var.index()];
      if (table && !fill(*table, *segment)) table.reset();
    }
    for (const wabt::ElemSegment* segment : module_.elem_segments) {
      const bool is_fixed =
          segment->kind == wabt::SegmentKind::Active && survey_.fixed_tables[segment->table_var.index()];
      for (const wabt::ExprList& element : segment->elem_exprs)
        if (const auto function = function_of(element))
          (is_fixed ? survey_.functions[*function].escapes : survey_.functions[*function].is_referenced) = true;
    }
  }

  /// Fails if the outcome is not known until the module is instantiated, or is a trap.
  bool fill(FixedTable& table, const wabt::ElemSegment& segment) const {
    const auto* offset = wabt::dyn_cast<wabt::ConstExpr>(&segment.offset.front());
    if (!offset || segment.offset.size() != 1) return false;
    std::uint64_t next = offset->const_.u32();
    if (next + segment.elem_exprs.size() > table.size()) return false;
    for (const wabt::ExprList& element : segment.elem_exprs) {
      const auto function = function_of(element);
      if (function && *function < module_.num_func_imports) return false;
      table[next++] = function;
    }
    return true;
  }

  void survey_types() {
    std::map<std::pair<wabt::TypeVector, wabt::TypeVector>, Index> first;
    for (const auto [index, type] : llvm::enumerate(module_.types)) {
      const wabt::FuncSignature& signature = wabt::cast<wabt::FuncType>(type)->sig;
      survey_.first_equal_types.push_back(
          first.try_emplace({signature.param_types, signature.result_types}, index).first->second);
    }
  }

  const wabt::Module& module_;
  Survey& survey_;
  bool handles_elements_ = false;
  std::set<Index> exported_tables_;
  std::set<Index> tail_called_tables_;
};

}  // namespace

Survey::Survey(const wabt::Module& module) : functions(module.funcs.size()), fixed_tables(module.tables.size()) {
  Surveyor(module, *this).run();
}

std::vector<Index> Survey::referenced_functions() const {
  std::vector<Index> referenced;
  for (Index function = 0; function < functions.size(); ++function)
    if (functions[function].is_referenced) referenced.push_back(function);
  return referenced;
}

std::optional<Index> function_of(const wabt::ExprList& element) {
  if (element.empty() || element.front().type() != ExprType::RefFunc) return std::nullopt;
  return index_in<wabt::RefFuncExpr>(element.front());
}

}  // namespace mayfly::translator
