#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "support/process.hpp"

namespace layby::faults {

/// A program that is started again and again under one name. For one thread at a time.
class Server {
 public:
  /// Returns the command for the given start, counted from 1.
  using Command = std::function<test::Strings(int start_count)>;

  Server(std::string name, Command command, test::ProcessOptions options = {})
      : name_(std::move(name)), command_(std::move(command)), options_(std::move(options)) {}

  [[nodiscard]] const std::string& name() const { return name_; }

  void start() { process_ = std::make_unique<test::Process>(command_(++start_count_), options_); }
  void send_signal(int number) const { process_->send_signal(number); }
  /// Waits for it to end, and returns its exit status.
  int reap() {
    const test::ProcessResult finished = process_->wait();
    earlier_output_ += finished.out + finished.err + "-- exit " + std::to_string(finished.status) + "\n";
    process_.reset();
    return finished.status;
  }

  [[nodiscard]] bool is_running() const { return process_ && process_->is_running(); }
  /// It has ended, and nobody has reaped it.
  [[nodiscard]] bool has_exited() const { return process_ && !process_->is_running(); }
  /// Since the last start.
  [[nodiscard]] std::string get_output() const {
    return process_ ? process_->read_stdout() + process_->read_stderr() : "";
  }
  [[nodiscard]] std::string get_all_output() const { return earlier_output_ + get_output(); }

 private:
  std::string name_;
  Command command_;
  test::ProcessOptions options_;
  int start_count_ = 0;
  std::unique_ptr<test::Process> process_;
  std::string earlier_output_;
};

}  // namespace layby::faults
