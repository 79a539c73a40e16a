;;; usage: guile --no-auto-compile workload.scm ROUNDS
;;; Makes lists, and prints Guile's own figures as JSON.

(define long-lived (map (lambda (_) (iota 10000)) (iota 50)))

;; Short lists, since Guile stops its timer only after the primitive that collected has returned.
(do ((round (* 20 (string->number (cadr (command-line)))) (1- round))) ((zero? round))
  (make-list 5000 round))

;; No collection may come between the figures and the exit.
(gc)
(let ((figures (gc-stats)))
  (simple-format #t "{\"collections\": ~A, \"gc_ns\": ~A}\n"
                 (assq-ref figures 'gc-times)
                 (* (assq-ref figures 'gc-time-taken)
                    (/ 1000000000 internal-time-units-per-second))))
