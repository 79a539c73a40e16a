(defsystem "perfsplit"
  :description "Hardware and OS counters, split between SBCL's garbage collector and the program"
  :license "MIT"
  :serial t
  :components ((:file "package") (:file "json") (:file "native") (:file "measure")))
