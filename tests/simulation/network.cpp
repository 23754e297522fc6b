#include "simulation/network.hpp"

namespace layby::simulation {

std::optional<http::Response> Network::request(const std::string& address, http::Request request, Nanos timeout) {
  const auto iterator = endpoints.find(address);
  if (iterator == endpoints.end() || !iterator->second.handler || !iterator->second.process->alive) return std::nullopt;
  const auto answer = std::make_shared<std::optional<http::Response>>();
  Endpoint& endpoint = iterator->second;
  scheduler.spawn(*endpoint.process, [this, &endpoint, answer, request = std::move(request)] {
    const http::AsyncRequestHandler handler = endpoint.handler;
    if (!handler) return;
    ++endpoint.running;
    handler(request, [this, answer](http::Response response) {
      if (!*answer) *answer = std::move(response);
      scheduler.wake(answer.get());
    });
    --endpoint.running;
    scheduler.wake(&endpoint);
  });
  scheduler.wait(answer.get(), scheduler.now() + timeout);
  return *answer;
}

}  // namespace layby::simulation

namespace layby::http {

class Server::Listener {
 public:
  std::string get_address;
};

Server::Server(ServerOptions options, AsyncRequestHandler handler)
    : listener_(std::make_unique<Listener>(Listener{std::move(options.listen)})) {
  simulation::Network::current->endpoints[get_address()] = {&simulation::Network::current->scheduler.process(),
                                                            std::move(handler)};
}

Server::~Server() {
  simulation::Network::Endpoint& endpoint = simulation::Network::current->endpoints[get_address()];
  endpoint.handler = {};
  while (endpoint.running > 0) simulation::Network::current->scheduler.wait(&endpoint);
}

const std::string& Server::get_address() const { return listener_->get_address; }

std::string Server::get_url() const { return "http://" + get_address(); }

}  // namespace layby::http
