// Package egress is the only way out of a sandbox that has no network of its own. There are
// three such ways:
//
//   - A [Proxy] connects to the hosts that a step's [Rules] allow. Its [Guard] keeps an allowed
//     name from leading to a private address.
//   - A [Gateway] passes model requests on to a model API. It holds the key, counts the tokens,
//     and repeats a request that meets an expired token or an outage.
//   - [Forward] joins a port in the sandbox to the same port on the host.
//
// All of them run in nightherd's own process, on sockets that listen inside the sandbox.
package egress
