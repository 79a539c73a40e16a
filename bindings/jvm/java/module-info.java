/** Counters, split between the garbage collector and the program. */
module perfsplit {
  exports perfsplit;
}
