;; Laid out as wasm-ld would: data, then a stack in memory, then the heap.
(module
  (memory 80 32768)
  (data (i32.const 1024) "tenant")
  (global $stack_pointer (mut i32) (i32.const 66560))

  (func (export "write_pages") (param $count i32)
    (block $done
      (loop $next
        (br_if $done (i32.eqz (local.get $count)))
        (i32.store8 (i32.mul (local.get $count) (i32.const 4160)) (i32.const 1))
        (local.set $count (i32.sub (local.get $count) (i32.const 1)))
        (br $next))))

  (func (export "grow_and_write")
    (i32.store8 (i32.mul (memory.grow (i32.const 1)) (i32.const 65536)) (i32.const 1)))

  ;; Writes a global, its stack and its data.
  (func (export "add") (param $amount i32) (result i32)
    (global.set $stack_pointer (i32.sub (global.get $stack_pointer) (i32.const 16)))
    (i32.store (global.get $stack_pointer) (local.get $amount))
    (i32.store (i32.const 2048) (i32.add (i32.load (i32.const 2048)) (local.get $amount)))
    (global.set $stack_pointer (i32.add (global.get $stack_pointer) (i32.const 16)))
    (i32.load (i32.const 2048))))
