(defpackage #:perfsplit
  (:use #:common-lisp)
  (:export #:ascertain #:measure #:sample #:perfsplit-error #:perfsplit-warning))

(in-package #:perfsplit)

(define-condition perfsplit-error (simple-error) ()
  (:documentation "A failure of perfsplit itself, such as an unknown event."))

(define-condition perfsplit-warning (simple-warning) ()
  (:documentation "A doubt that a table would show, about figures that have no place for it."))

(declaim (ftype (function (string &rest t) nil) fail))
(defun fail (control &rest arguments)
  (error 'perfsplit-error :format-control control :format-arguments arguments))
