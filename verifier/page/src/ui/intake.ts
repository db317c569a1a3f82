// Takes the files and folders that are dropped anywhere on the page, or chosen with its buttons.

import type { Input } from "../protocol.ts";
import { byId } from "./dom.ts";

export type Arrival = Omit<Input, "id">;

/**
 * Chromium lets a page on disk list a dropped folder only through handles, and those leave out shortcuts
 * and odd names without a word. Its own folder input leaves out no such file, so during a drag that input
 * lies over the whole page, and a lone folder is left to it.
 */
const needsFolderInput = location.protocol === "file:" && "getAsFileSystemHandle" in DataTransferItem.prototype;

/** Calls `onArrival` at the moment of each drop or choice. Listing a folder takes longer, so the files come as a promise. */
export function watchForFiles(onArrival: (arrivals: Promise<Arrival[]>) => void): void {
  const folderInput = byId<HTMLInputElement>("folder-input");
  watchChooser(byId("choose-files"), byId("file-input"), onArrival);
  watchChooser(byId("choose-folder"), folderInput, onArrival);
  byId("choose-folder").hidden = !("webkitdirectory" in folderInput);

  const setDragging = (isDragging: boolean) => {
    document.body.classList.toggle("dragging", isDragging);
    folderInput.hidden = !(isDragging && needsFolderInput);
  };
  const onDrag = (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    setDragging(true);
    if (event.target === folderInput) return;
    event.preventDefault();
    // Otherwise the program that the files come from may be told that they were moved.
    event.dataTransfer.dropEffect = "copy";
  };
  document.addEventListener("dragenter", onDrag);
  document.addEventListener("dragover", onDrag);
  document.addEventListener("dragleave", (event) => setDragging(event.relatedTarget !== null && document.body.classList.contains("dragging")));
  // A drag sends no pointer events, so one of those means that it is over.
  folderInput.addEventListener("pointermove", () => setDragging(false));
  document.addEventListener("drop", (event) => {
    setTimeout(() => setDragging(false));
    const items = [...(event.dataTransfer?.items ?? [])].filter((item) => item.kind === "file");
    if (items.length === 0) return;
    if (event.target === folderInput && items.length === 1 && items[0]?.webkitGetAsEntry()?.isDirectory) {
      onArrival(untilAnswered(folderInput));
    } else {
      event.preventDefault();
      onArrival(Promise.all(items.map(droppedFiles)).then((lists) => lists.flat()));
    }
  });
}

/** Holds back the check while the browser lists a folder. The files themselves arrive as if they had been chosen. */
function untilAnswered(input: HTMLInputElement): Promise<Arrival[]> {
  return new Promise((resolve) => {
    for (const type of ["change", "cancel"]) input.addEventListener(type, () => resolve([]), { once: true });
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
