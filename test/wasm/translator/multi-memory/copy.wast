;; The two memories of a copy are not confused, whether its length is known or not.
(module
  (memory 1) (memory 2)
  (data (memory 1) (i32.const 65536) "\01\02")
  (func (export "known") (memory.copy 0 1 (i32.const 0) (i32.const 65536) (i32.const 1)))
  (func (export "copy") (param i32 i32 i32) (memory.copy 0 1 (local.get 0) (local.get 1) (local.get 2)))
  (func (export "first") (result i32) (i32.load16_u 0 (i32.const 0)))
  (func (export "far") (param i32) (result i32) (i32.load 1 offset=0xffffffff (local.get 0))))
(invoke "known")
(assert_return (invoke "first") (i32.const 1))
(invoke "copy" (i32.const 0) (i32.const 65536) (i32.const 2))
(assert_return (invoke "first") (i32.const 0x0201))
(assert_trap (invoke "copy" (i32.const 65536) (i32.const 0) (i32.const 1)) "out of bounds memory access")
(assert_trap (invoke "far" (i32.const 1)) "out of bounds memory access")
