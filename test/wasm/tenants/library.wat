(module
  (memory (export "memory") 1)
  (func (export "twice") (param i32) (result i32) (i32.mul (local.get 0) (i32.load (i32.const 0))))
  (data (i32.const 0) "\02"))
