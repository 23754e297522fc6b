// Usage: sidecar_app ADDRESS LOG MODE
// Appends each record's value to LOG once it is handled, and crashes on the value "killer". It fails "flaky" at its
// first attempt. What it does with later attempts and with "slow" depends on MODE:
//   healthy   handles them
//   leaking   handles one record, and crashes on the next
//   stalling  prints "stalled" and never responds
//   failing   prints "stalled", and responds with 500 shortly after SIGTERM, like an app without its database

#include <atomic>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "http/server.hpp"

namespace {

using namespace layby;
using namespace std::chrono_literals;

std::atomic<bool> terminated = false;
std::atomic<int> call_count = 0;

http::Response handle(const http::Request& request, const std::string& log_path, const std::string& mode) {
  if (request.method == "GET") return {.status = 200};
  const std::string& value = request.body;
  if (value == "flaky" && request.find_header("layby-attempt") == "1" && mode != "healthy") return {.status = 500};
  if ((value == "flaky" || value == "slow") && mode != "healthy") {
    std::puts("stalled");
    std::fflush(stdout);
    while (!terminated) std::this_thread::sleep_for(5ms);
    std::this_thread::sleep_for(500ms);
    return {.status = 500};
  }
  std::this_thread::sleep_for(10ms);
  if (value == "killer" || (mode == "leaking" && ++call_count > 1)) std::raise(SIGKILL);
  std::ofstream{log_path, std::ios::app} << value + "\n";
  return {.status = 200};
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> args{argv + 1, argv + argc};
  if (args.at(2) == "failing") std::signal(SIGTERM, [](int) { terminated = true; });
  const http::Server server{{.listen = args.at(0)}, http::RequestHandler{[&](const http::Request& request) {
                              return handle(request, args.at(1), args.at(2));
                            }}};
  while (!terminated) std::this_thread::sleep_for(5ms);
  std::this_thread::sleep_for(1s);
}
