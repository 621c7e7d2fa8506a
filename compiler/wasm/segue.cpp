// The second half of Segue. With the address-size prefix, x86 sums an address in 32 bits and then adds the segment's
// base, so `%gs:8(%eax,%ebx,4)` does the wrapping i32 arithmetic before an access for nothing. That suits an access
// with no static offset, which Wasm adds without wrapping.
//
// LLVM never uses the prefix on x86-64. So such accesses borrow the address space of %ss, where the data layout makes
// pointers 32 bits wide, and LLVM matches their arithmetic as it would for i386. In the end %ss becomes %gs.
#include "wasm/segue.h"

#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/IR/PatternMatch.h>

#include "wasm/builder.h"

namespace mayfly::translator {
namespace {

constexpr unsigned ss_space = 258;

/// LLVM installs no header with these numbers.
struct X86Registers {
  explicit X86Registers(const llvm::TargetRegisterInfo& all) : info(all) {}

  llvm::MCRegister named(llvm::StringRef name) const {
    return *llvm::find_if(llvm::seq(1U, info.getNumRegs()), [&](unsigned each) { return info.getName(each) == name; });
  }

  const llvm::TargetRegisterInfo& info;
  llvm::MCRegister ss = named("SS");
  llvm::MCRegister gs = named("GS");
  llvm::MCRegister no_index = named("EIZ");  ///< which still calls for the prefix
  unsigned low_half = info.getSubRegIndex(named("RAX"), named("EAX"));
};

/// Selection copies a 32-bit value into the 64-bit register that an address must have. Its upper half will not matter.
void widen_copy(llvm::MachineInstr& copy, const X86Registers& x86) {
  if (!copy.isFullCopy()) return;
  llvm::MachineFunction& function = *copy.getMF();
  llvm::MachineRegisterInfo& registers = function.getRegInfo();
  const auto [to, from] = copy.getFirst2Regs();
  if (!to.isVirtual() || !from.isVirtual()) return;
  if (x86.info.getRegSizeInBits(from, registers) != 32 || x86.info.getRegSizeInBits(to, registers) != 64 ||
      !x86.info.getSubClassWithSubReg(registers.getRegClass(to), x86.low_half))
    return;
  const auto emit = [&](unsigned opcode, llvm::Register result) {
    const llvm::MCInstrDesc& instruction = function.getSubtarget().getInstrInfo()->get(opcode);
    return llvm::BuildMI(*copy.getParent(), copy, copy.getDebugLoc(), instruction, result);
  };
  const llvm::Register anything = registers.cloneVirtualRegister(to);
  emit(llvm::TargetOpcode::IMPLICIT_DEF, anything);
  emit(llvm::TargetOpcode::INSERT_SUBREG, to).addReg(anything).addReg(from).addImm(x86.low_half);
  copy.eraseFromParent();
}

/// An address is five operands: base, scale, index, displacement and segment.
void encode_address(llvm::MachineInstr& instruction, const X86Registers& x86) {
  for (llvm::MachineOperand& segment : instruction.explicit_operands()) {
    if (!segment.isReg() || segment.getReg() != x86.ss) continue;
    segment.setReg(x86.gs);
    llvm::MachineOperand& base = instruction.getOperand(segment.getOperandNo() - 4);
    llvm::MachineOperand& index = instruction.getOperand(segment.getOperandNo() - 2);
    for (llvm::MachineOperand* part : {&base, &index})
      if (part->getReg()) part->setReg(x86.info.getSubReg(part->getReg(), x86.low_half));
    if (!base.getReg() && !index.getReg()) index.setReg(x86.no_index);
  }
}

template <void (*rewrite)(llvm::MachineInstr&, const X86Registers&)>
class EachInstruction : public llvm::MachineFunctionPass {
 public:
  EachInstruction() : MachineFunctionPass(identity) {}

 protected:
  bool runOnMachineFunction(llvm::MachineFunction& function) override {
    if (!x86_) x86_.emplace(*function.getSubtarget().getRegisterInfo());
    for (llvm::MachineBasicBlock& block : function)
      for (llvm::MachineInstr& instruction : llvm::make_early_inc_range(block)) rewrite(instruction, *x86_);
    return true;
  }

 private:
  static inline char identity = 0;
  std::optional<X86Registers> x86_;
};

}  // namespace

void use_short_address(llvm::Instruction& access) {
  using namespace llvm::PatternMatch;
  Value* address = llvm::getLoadStorePointerOperand(&access);
  Value* index = nullptr;
  if (!address || access.isAtomic() || address->getType()->getPointerAddressSpace() != gs_space ||
      !match(address, m_PtrAdd(m_Zero(), m_ZExt(m_Value(index)))) || !index->getType()->isIntegerTy(32))
    return;
  llvm::IRBuilder<> b(&access);
  access.replaceUsesOfWith(address, b.CreatePtrAdd(llvm::ConstantPointerNull::get(b.getPtrTy(ss_space)), index));
}

llvm::Pass* new_short_address_widening() { return new EachInstruction<widen_copy>; }
llvm::Pass* new_short_address_encoding() { return new EachInstruction<encode_address>; }

}  // namespace mayfly::translator
