// Takes the files and folders that are dropped anywhere on the page, or chosen with its buttons.

import type { Input } from "../protocol.ts";
import { byId } from "./dom.ts";

export type Arrival = Omit<Input, "id">;

/** Calls `onArrival` at the moment of each drop or choice. Listing a folder takes longer, so the files come as a promise. */
export function watchForFiles(onArrival: (arrivals: Promise<Arrival[]>) => void): void {
  watchChooser(byId("choose-files"), byId("file-input"), onArrival);
  watchChooser(byId("choose-folder"), byId("folder-input"), onArrival);
  byId("choose-folder").hidden = !("webkitdirectory" in HTMLInputElement.prototype);

  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.dataTransfer.dropEffect = "copy";
    document.body.classList.add("dragging");
  });
  document.addEventListener("dragleave", () => document.body.classList.remove("dragging"));
  document.addEventListener("drop", (event) => {
    document.body.classList.remove("dragging");
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    onArrival(Promise.all(items.map(droppedFiles)).then((lists) => lists.flat()));
  });
}

function watchChooser(opener: HTMLElement, input: HTMLInputElement, onArrival: (arrivals: Promise<Arrival[]>) => void): void {
  opener.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const arrivals = Array.from(input.files ?? [], (file) => ({ path: file.webkitRelativePath || file.name, file }));
    // Otherwise the browser would not report the same choice a second time.
    input.value = "";
    onArrival(Promise.resolve(arrivals));
  });
}

/** The browser empties `item` when the event is over, so it is read before anything is awaited. */
async function droppedFiles(item: DataTransferItem): Promise<Arrival[]> {
  const entry = item.webkitGetAsEntry();
  if (entry?.isDirectory) return filesUnder(entry, entry.name);
  const file = item.getAsFile();
  return [{ path: file?.name ?? entry?.name ?? "(no name)", file }];
}

/** Whatever cannot be opened is listed without a file, so that it is not passed over. */
async function filesUnder(entry: FileSystemEntry, path: string): Promise<Arrival[]> {
  try {
    if (entry.isFile) {
      const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
      return [{ path, file }];
    }
    const children = await listFolder(entry as FileSystemDirectoryEntry);
    return (await Promise.all(children.map((child) => filesUnder(child, `${path}/${child.name}`)))).flat();
  } catch {
    return [{ path, file: null }];
  }
}

/** A browser lists a folder in batches, and ends with an empty one. */
async function listFolder(folder: FileSystemDirectoryEntry): Promise<FileSystemEntry[]> {
  const reader = folder.createReader();
  const batches: FileSystemEntry[][] = [];
  do {
    batches.push(await new Promise((resolve, reject) => reader.readEntries(resolve, reject)));
  } while (batches.at(-1)?.length);
  return batches.flat();
}
