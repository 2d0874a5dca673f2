// Copying and downloading the table for a paper.

async function copyTable() {
  const text = stored.paper[byId("format").value];
  try {
    await navigator.clipboard.writeText(text);
    byId("copied").textContent = "Copied.";
  } catch {
    Object.assign(byId("source"), { hidden: false, value: text }).select();
    byId("copied").textContent = "This browser does not let a page copy. The text is selected: copy it yourself.";
  }
}

function downloadTable() {
  const ending = byId("format").value;
  const href = URL.createObjectURL(new Blob([stored.paper[ending]], { type: "text/plain;charset=utf-8" }));
  Object.assign(element("a"), { href, download: `table.${ending}` }).click();
}

if (stored.paper) {
  byId("copy").onclick = copyTable;
  byId("download").onclick = downloadTable;
  byId("format").onchange = () => {
    byId("copied").textContent = "";
    byId("source").hidden = true;
  };
}
