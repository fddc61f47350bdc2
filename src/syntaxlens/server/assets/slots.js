// Asking the server for the pieces of the page.

async function ask(address) {
  const response = await fetch(address).catch(() => {
    throw new Error("The explorer does not answer. Is `syntaxlens explore` still running?");
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text;
}

function showError(element, { message }) {
  const line = Object.assign(document.createElement("p"), { className: "caveat error", role: "alert" });
  line.textContent = message;
  element.replaceChildren(line);
}

// A part of the page that shows what an address answers. It has one request open at a time and
// then asks for the latest wish, so a dragged slider builds no queue.
class Slot {
  constructor(element, fill = show) {
    Object.assign(this, { element, fill, wanted: null, shown: null, loading: null });
  }

  // Empty values are left out. Gives whether the answer was no error.
  load(path, query) {
    const given = Object.entries(query).filter(([, value]) => value !== "");
    this.wanted = `api/${path}?${new URLSearchParams(given)}`;
    return (this.loading ??= this.catchUp().finally(() => (this.loading = null)));
  }

  async catchUp() {
    let tried = this.shown;
    while (tried !== this.wanted) {
      tried = this.wanted;
      this.element.ariaBusy = true;
      try {
        this.fill(this.element, await ask(tried));
        this.shown = tried;
      } catch (error) {
        showError(this.element, error);
        this.shown = null;
      }
    }
    this.element.ariaBusy = false;
    return this.shown !== null;
  }
}

const setup = await ask("api/setup").then(JSON.parse, (error) => {
  showError(find("main"), error);
  throw error;
});
