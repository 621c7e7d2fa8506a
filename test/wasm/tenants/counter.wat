;; Keeps state in every place that a tenant can, and fails on request.
(module
  (import "host" "ask" (func $ask (param i32) (result i32)))
  (type $number (func (result i32)))
  (memory 2 65536)
  (data (i32.const 16) "seed")
  (data $spare "spare")
  (table 1 100 funcref)
  (elem (i32.const 0) $one)
  (elem declare func $two)
  (global $count (mut i32) (i32.const 0))

  (func $one (result i32) (i32.const 1))
  (func $two (result i32) (i32.const 2))
  (func (export "_initialize") (i32.store (i32.const 32) (i32.const 1000)))

  (func $count (export "count") (result i32)
    (global.set $count (i32.add (global.get $count) (i32.const 1)))
    (i32.store (i32.const 32) (i32.add (i32.load (i32.const 32)) (i32.const 1000)))
    (i32.add (global.get $count) (i32.load (i32.const 32))))

  (func (export "load") (param i32) (result i32) (i32.load (local.get 0)))
  (func (export "store") (param i32 i32) (i32.store (local.get 0) (local.get 1)))
  (func (export "fill") (param i32 i32 i32) (memory.fill (local.get 0) (local.get 1) (local.get 2)))
  (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
  (func (export "grow_table") (param i32) (result i32) (table.grow 0 (ref.null func) (local.get 0)))
  (func (export "far_load") (param i32) (result i32) (i32.load offset=0x7ffffff0 (local.get 0)))

  ;; Grows, and gives what it finds in the new page before it writes there.
  (func (export "grow_and_swap") (param $value i32) (result i32) (local $at i32)
    (local.set $at (i32.mul (memory.grow (i32.const 1)) (i32.const 65536)))
    (i32.load (local.get $at))
    (i32.store (local.get $at) (local.get $value)))

  ;; Writes to every `step`th byte below `end`.
  (func (export "touch") (param $end i32) (param $step i32) (local $at i32)
    (drop (memory.grow (i32.div_u (local.get $end) (i32.const 65536))))
    (loop $next
      (i32.store8 (local.get $at) (i32.const 7))
      (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (local.get $step))) (local.get $end)))))

  ;; Gives a digit for the table's size, its first function, and the passive segment; and then changes all three.
  (func (export "change_tables") (result i32)
    (memory.init $spare (i32.const 64) (i32.const 0) (i32.const 5))
    (i32.add (i32.mul (table.size 0) (i32.const 10)) (call_indirect (type $number) (i32.const 0)))
    (table.set 0 (i32.const 0) (ref.func $two))
    (drop (table.grow 0 (ref.func $two) (i32.const 3)))
    (data.drop $spare))

  (func (export "mix") (param i32 i64 f32 f64) (result f64)
    (f64.add (f64.add (f64.convert_i32_s (local.get 0)) (f64.convert_i64_s (local.get 1)))
             (f64.add (f64.promote_f32 (local.get 2)) (local.get 3))))
  (func (export "swap") (param v128 externref) (result externref v128) (local.get 1) (local.get 0))
  (func (export "take_function") (param funcref))

  ;; Holds a count and a parameter across the host's call.
  (func (export "ask") (param i32) (result i32)
    (i32.add (i32.add (call $count) (call $ask (local.get 0))) (i32.add (local.get 0) (call $count))))

  (func $inner (param i32) (result i32) (i32.div_u (i32.const 1) (local.get 0)))
  (func $middle (param i32) (result i32) (i32.add (call $inner (local.get 0)) (i32.const 1)))
  (func $outer (export "divide") (param i32) (result i32) (i32.mul (call $middle (local.get 0)) (i32.const 3)))

  (func $recurse (export "recurse") (param i32) (result i32)
    (if (i32.eqz (local.get 0)) (then (return (i32.const 0))))
    (i32.store (i32.const 48) (call $recurse (i32.sub (local.get 0) (i32.const 1))))
    (i32.add (i32.load (i32.const 48)) (i32.const 1)))

  (func $spin (export "spin") (loop $forever (br $forever))))
