;; Has a memory of its own, besides the one that it imports.
(module
  (import "library" "twice" (func $twice (param i32) (result i32)))
  (import "library" "memory" (memory $theirs 1))
  (memory $mine 1)
  (func (export "run") (param i32) (result i32)
    (i32.store $mine (i32.const 0) (call $twice (local.get 0)))
    (i32.store $theirs (i32.const 0) (i32.const 3))
    (i32.add (i32.load $mine (i32.const 0)) (call $twice (local.get 0)))))
