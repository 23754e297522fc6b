#include "layby/node.hpp"

#include "subscription/node/node_runtime.hpp"

namespace layby {

Node::Node(Broker broker, std::string service, NodeOptions options)
    : runtime_(std::make_unique<subscription::NodeRuntime>(std::move(broker), std::move(service), std::move(options))) {
}

Node::~Node() = default;

void Node::subscribe(Subscription subscription, Handler handler) {
  runtime_->subscribe(std::move(subscription), std::move(handler));
}

void Node::subscribe(Subscription subscription, AsyncHandler handler) {
  runtime_->subscribe(std::move(subscription), std::move(handler));
}

Counts Node::run(const std::stop_token& stop) { return runtime_->run(stop, false); }
Counts Node::run_until_idle(const std::stop_token& stop) { return runtime_->run(stop, true); }
Counts Node::counts() const { return runtime_->get_counts(); }
std::vector<SubscriptionMetrics> Node::metrics() const { return runtime_->get_metrics(); }
ParkedOps& Node::parked() { return runtime_->get_ledger(); }

}  // namespace layby
