// The pages that show messages: copying from a document, keeping a list's statuses current, and outlasting a failed request.
"use strict";

{
  // A console that is served over plain HTTP has no clipboard API, so the older command stands in for it.
  async function copy(text) {
    try {
      await navigator.clipboard.writeText(text);
      return true;
    } catch {
      const fill = (event) => {
        event.clipboardData.setData("text/plain", text);
        event.preventDefault();
      };
      document.addEventListener("copy", fill);
      const copied = document.execCommand("copy");
      document.removeEventListener("copy", fill);
      return copied;
    }
  }

  // The value of an object, an array or an element with children is its lines, folded or not.
  function textOf(node, indent) {
    if (!node.matches("details")) return indent + node.textContent;
    const [start, nested, end] = node.children;
    return [textOf(start, indent), ...[...nested.children].map((child) => textOf(child, indent + "  ")), textOf(end, indent)].join("\n");
  }

  function valueOf(line) {
    if (!line.matches("summary")) return line.dataset.value ?? line.textContent;
    return textOf(line.parentElement, "").replace(/^"(?:[^"\\]|\\.)*": /, "").replace(/,$/, "");
  }

  function activate(bar) {
    const view = bar.nextElementSibling;
    const status = bar.querySelector(".document-path");
    let chosen = null;
    bar.hidden = false;

    const choose = (line) => {
      if (!line) return;
      chosen?.classList.remove("chosen");
      chosen = line;
      line.classList.add("chosen");
      status.textContent = line.dataset.path || bar.dataset.noPath;
      status.classList.toggle("muted", !line.dataset.path);
      bar.querySelector("[data-copy=value]").disabled = false;
      bar.querySelector("[data-copy=path]").disabled = !line.dataset.path;
    };
    view.addEventListener("click", (event) => {
      choose(event.target.closest("[data-path]"));
      // Choosing an attribute must not fold its element.
      if (event.target.matches("span[data-path]")) event.preventDefault();
    });
    view.addEventListener("focusin", ({ target }) => choose(target.closest("[data-path]")));

    // The arrows move through the lines that are in sight. Left and right fold and unfold.
    view.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step) {
        const lines = [...view.querySelectorAll("[data-path]:not(.syntax-string)")].filter((line) => line.checkVisibility());
        choose(lines[lines.indexOf(chosen) + step]);
        chosen?.scrollIntoView({ block: "nearest" });
        event.preventDefault();
      } else if (["ArrowLeft", "ArrowRight"].includes(event.key) && chosen?.matches("summary")) {
        chosen.parentElement.open = event.key === "ArrowRight";
        event.preventDefault();
      }
    });

    bar.addEventListener("click", async ({ target }) => {
      const { copy: what, fold } = target.closest("button")?.dataset ?? {};
      if (fold) {
        for (const part of view.querySelectorAll("details")) part.open = fold === "false" || part.parentElement === view;
      } else if (what) {
        const text = what === "path" ? chosen.dataset.path : valueOf(chosen);
        const copied = await copy(text);
        status.textContent = copied ? `${bar.dataset.copied}: ${text.length > 80 ? text.slice(0, 80) + "…" : text}` : bar.dataset.notCopied;
      }
    });
  }

  // A message that is read from Kafka arrives after its page.
  const activateAll = () => document.querySelectorAll(".document-bar[hidden]").forEach(activate);
  activateAll();
  document.addEventListener("htmx:afterSwap", activateAll);

  // A list that stays still while it is read tells the server which messages it has, and gets their statuses back.
  document.addEventListener("htmx:configRequest", ({ detail }) => {
    const shown = [...document.querySelectorAll("[data-status-of]")].map((cell) => cell.dataset.statusOf);
    if (detail.elt.id === "live" && shown.length > 0) detail.headers["Tidemark-Shown"] = shown.join(",");
  });

  // When a request of a search or a tail fails, the progress line stays, says so, and asks again from the same place.
  function scanFailed(progress, answer) {
    const failure = progress.querySelector("#scan-failure");
    const cause = new DOMParser().parseFromString(answer, "text/html").querySelector(".banner p");
    failure.querySelector(".sentence").textContent = cause?.textContent ?? failure.dataset.noAnswer;
    failure.hidden = false;
    progress.querySelector(".scan-state").hidden = true;
    // A tail asks each second in any case.
    if (progress.getAttribute("hx-trigger") !== "load") return;
    setTimeout(() => progress.isConnected && htmx.ajax("GET", progress.getAttribute("hx-get"), { source: progress }).catch(() => {}), 2000);
  }

  document.body.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (detail.requestConfig.elt.id !== "progress" || !detail.isError) return;
    detail.shouldSwap = false;
    scanFailed(detail.requestConfig.elt, detail.xhr.responseText);
  });
  for (const name of ["htmx:sendError", "htmx:timeout"]) {
    document.body.addEventListener(name, (event) => {
      if (event.target.id !== "progress") return;
      event.stopPropagation();
      scanFailed(event.target, "");
    });
  }
}
