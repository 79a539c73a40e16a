(in-package #:perfsplit)

(defun event-name (event)
  (typecase event
    (string event)
    (symbol (string-downcase event))
    (t (fail "~S is no event: use a keyword or a string." event))))

(defun unicodep (stream)
  (let ((format (first (uiop:ensure-list (ignore-errors (stream-external-format stream))))))
    (member format '(nil :default :utf-8 :utf8))))

(defun print-result (result)
  (format t "~&~A" (format-result result (if (unicodep *standard-output*) :table :ascii-table)))
  (values))

(defun result-data (result)
  (parse-json (format-result result :json)))

(defun call-measured (function events consumer)
  "Calls CONSUMER with the measurement, and returns FUNCTION's values."
  (let ((failure (attach)))
    (with-handles (result 1 "perfsplit_result_free")
      (multiple-value-prog1 (with-session (session (mapcar #'event-name events))
                              (run-session session function result failure))
        (funcall consumer (held result))))))

(defmacro ascertain (form &key events)
  "Evaluates FORM, prints a table of what it cost, and returns its values.
EVENTS is evaluated, and is a list of keywords or strings; NIL gives the default events."
  `(call-measured (lambda () ,form) ,events #'print-result))

(declaim (ftype (function ((or function symbol) &key (:events list)) (values list &optional))
                measure))
(defun measure (function &key events)
  "Calls FUNCTION once, and returns all that perfsplit's JSON holds, as property lists."
  (let ((data '()))
    (call-measured (coerce function 'function) events
                   (lambda (result) (setf data (result-data result))))
    data))

(defun warn-of-doubts (data)
  "Perfpiece's lists have no room for a status or a reason."
  (let ((doubts '()))
    (loop for (name fields) on (getf data :events) by #'cddr
          do (loop for (status reason) in '((:status :reason) (:split-status :split-reason))
                   for cause = (getf fields reason)
                   when (and cause (not (search "total only" cause)))
                     do (push (format nil "~S~:[~;'s split~] is ~A: ~A"
                                      name (eq status :split-status) (getf fields status) cause)
                              doubts)
                   until (equal (getf fields status) "unavailable")))
    (dolist (warning (getf data :warnings))
      (unless (uiop:string-prefix-p "blind spot" warning)
        (push warning doubts)))
    (when doubts
      (warn 'perfsplit-warning :format-control "~{~A~^~%~}"
                               :format-arguments (list (reverse doubts))))))

(defun statistics-by-event (data events)
  (loop for (name fields) on (getf data :events) by #'cddr
        collect (cons (or (find name events :key (lambda (event) (as-keyword (string event)))) name)
                      (loop for statistic in '(:min :max :mean :stddev)
                            collect statistic
                            collect (loop for column in '(:total :mutator :gc)
                                          collect (getf (getf fields column) statistic))))))

(defun report (summary style events)
  (ecase style
    (:table (print-result summary))
    (:data (result-data summary))
    ((nil) (let ((data (result-data summary)))
             (warn-of-doubts data)
             (statistics-by-event data events)))))

(defun sample (function &key events (samples 10) (report :table) (discard-first t))
  "Calls FUNCTION SAMPLES times, after one call that is not kept if DISCARD-FIRST is true.
REPORT :TABLE prints statistics. NIL returns, for each event,
(name :min (total non-gc gc) :max ... :mean ... :stddev ...), with NIL for what was not counted.
:DATA returns all that perfsplit's JSON holds, as property lists."
  (unless (typep samples '(integer 1 1000000))
    (fail "SAMPLES is ~S, and must be an integer from 1 to 1000000." samples))
  (unless (member report '(:table :data nil))
    (fail "REPORT is ~S, and must be :TABLE, :DATA or NIL." report))
  (let ((function (coerce function 'function))
        (failure (attach)))
    (with-handles (measurements samples "perfsplit_result_free")
      (with-session (session (mapcar #'event-name events))
        (when discard-first
          (with-handles (discarded 1 "perfsplit_result_free")
            (run-session session function discarded nil)))
        (dotimes (index samples)
          (run-session session function (sb-sys:sap+ measurements (* index sb-vm:n-word-bytes))
                       failure)))
      (with-handles (summary 1 "perfsplit_result_free")
        (summarize measurements samples summary)
        (report (held summary) report events)))))
