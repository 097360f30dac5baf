// What an empty cluster shows.

import { html } from "./dom.js";
import { address } from "./route.js";
import { token } from "./token.js";

const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1])$/;

export function welcome() {
  const url = location.origin + location.pathname.replace(/\/(index\.html)?$/, "");
  const step = (text, command) => html("li", html("p", text), html("pre", command));
  const agent = `gpuplace agent --coordinator ${url}`;
  return html(
    "section.card.lone",
    html("h1", "Add the first node"),
    html("p", "No node has reported yet. One appears here within seconds of its agent's start."),
    html(
      "ol",
      token() &&
        step(
          "Where the secret is, make a token, and copy it to /etc/gpuplace/token on the node:",
          "gpuplace token --role node --ttl never",
        ),
      step(
        "On the node, start the agent:",
        token() ? `export GPUPLACE_TOKEN_FILE=/etc/gpuplace/token\n${agent}` : agent,
      ),
      step("Start a job, with each rank on a GPU of its own:", "mpirun -np 4 gpuplace run -- PROGRAM"),
    ),
    LOOPBACK.test(location.hostname) &&
      html(
        "p.quiet",
        "That address holds only on this machine. For other nodes, use the coordinator's host name, and start it with ",
        html("code", "--bind 0.0.0.0"),
        " and a secret.",
      ),
    html(
      "p.quiet",
      "To try it without a GPU, give the agent ",
      html("code", "--simulate share/machines/demo.xml"),
      " from gpuplace's folder. Jobs that report for themselves are under ",
      html("a", { href: address("jobs") }, "Jobs"),
      ".",
    ),
  );
}
