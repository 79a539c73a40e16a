;;;; Reads the JSON that the library has just written, so that the system needs no other.

(in-package #:perfsplit)

(declaim (ftype (function (string) keyword) as-keyword)
         (ftype (function (string) t) parse-json))

(defun as-keyword (name)
  (values (intern (substitute #\- #\_ (string-upcase name)) '#:keyword)))

(defun separatorp (character)
  (member character '(#\Space #\Tab #\Return #\Newline #\, #\:)))

(defun take (token stream)
  "Passes over the next token if it is TOKEN."
  (loop while (separatorp (peek-char nil stream))
        do (read-char stream))
  (and (char= (peek-char nil stream) token) (read-char stream)))

(defun read-escape (stream)
  (let ((letter (read-char stream)))
    (case letter
      (#\b #\Backspace)
      (#\f #\Page)
      (#\n #\Newline)
      (#\r #\Return)
      (#\t #\Tab)
      (#\u (let ((digits (make-string 4)))
             (read-sequence digits stream)
             (code-char (parse-integer digits :radix 16))))
      (t letter))))

(defun read-text (stream)
  (with-output-to-string (text)
    (loop for character = (read-char stream)
          until (char= character #\")
          do (write-char (if (char= character #\\) (read-escape stream) character) text))))

(defun read-word (stream)
  (let ((word (with-output-to-string (word)
                (loop for next = (peek-char nil stream nil #\})
                      until (or (separatorp next) (find next "]}"))
                      do (write-char (read-char stream) word)))))
    (cond ((string= word "true") t)
          ((or (string= word "false") (string= word "null")) nil)
          (t (with-standard-io-syntax
               (let ((*read-default-float-format* 'double-float)
                     (*read-eval* nil))
                 (read-from-string word)))))))

(defun read-value (stream)
  (cond ((take #\{ stream)
         (loop until (take #\} stream)
               collect (as-keyword (read-value stream))
               collect (read-value stream)))
        ((take #\[ stream)
         (loop until (take #\] stream)
               collect (read-value stream)))
        ((take #\" stream) (read-text stream))
        (t (read-word stream))))

(defun parse-json (text)
  "An object becomes a property list, an array a list, and null and false NIL."
  (with-input-from-string (stream text)
    (read-value stream)))
