#pragma once

#include <semaphore.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

namespace support {

// Threads that only exist, for as long as this does.
class Crowd {
 public:
  enum class Pastime { sleep, spin };

  explicit Crowd(int size, Pastime pastime = Pastime::sleep) {
    sem_init(&dismissal_, 0, 0);
    for (int number = 0; number < size; ++number) {
      threads_.emplace_back([this, pastime] {
        ++arrived_;
        while (pastime == Pastime::spin && !dismissed_.load(std::memory_order_relaxed)) {
        }
        while (sem_wait(&dismissal_) != 0) {
        }
      });
    }
    while (arrived_ < size) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  Crowd(const Crowd&) = delete;
  Crowd& operator=(const Crowd&) = delete;
  ~Crowd() {
    dismissed_ = true;
    for (std::size_t number = 0; number < threads_.size(); ++number) sem_post(&dismissal_);
    for (std::thread& thread : threads_) thread.join();
    sem_destroy(&dismissal_);
  }

 private:
  sem_t dismissal_{};
  std::atomic<int> arrived_{0};
  std::atomic<bool> dismissed_{false};
  std::vector<std::thread> threads_;
};

}  // namespace support
