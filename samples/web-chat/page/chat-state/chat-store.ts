// Holds one chat's state, and makes the changes to it that need no server.
import type { ChatMessage } from "../types.js";
import { keepFile } from "./file-store.js";
import { loadWriting, saveWriting } from "./saved-writing.js";
import { EMPTY_DRAFT, isEmpty, textOf, type ChatState, type Draft, type Outgoing } from "./state.js";

export class ChatStore {
  state: ChatState;
  readonly #listeners = new Set<() => void>();

  constructor(private readonly chatId: string) {
    this.state = { ...loadWriting(chatId), connection: "loading", hasOlder: false };
  }

  readonly subscribe = (listener: () => void) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };

  set(changes: Partial<ChatState>): void {
    this.state = { ...this.state, ...changes };
    for (const listener of this.#listeners) listener();
    saveWriting(this.chatId, this.state);
  }

  /** What the box shows. */
  get box(): Draft {
    return this.state.edit ?? this.state.draft;
  }

  write(changes: Partial<Draft>): void {
    const { draft, edit } = this.state;
    this.set(edit ? { edit: { ...edit, ...changes } } : { draft: { ...draft, ...changes } });
  }

  async startEdit(message: ChatMessage): Promise<void> {
    // The new edit will replace one that was not sent, so it starts from that one's text and files.
    const unsent = this.state.outbox.find(({ id }) => id === message.id);
    if (unsent) return this.set({ edit: { id: unsent.id, text: unsent.text, files: unsent.files } });
    const files = await Promise.all(message.parts.filter((part) => part.type === "file").map(keepFile));
    this.set({ edit: { id: message.id, text: textOf(message), files } });
  }

  cancelEdit(): void {
    this.set({ edit: undefined });
  }

  /** Moves what is in the box to the outbox. */
  submit(): void {
    const { edit, outbox } = this.state;
    if (isEmpty(this.box)) return;
    const id = edit?.id ?? crypto.randomUUID();
    const outgoing: Outgoing = { id, text: this.box.text.trim(), files: this.box.files, status: "queued" };
    const emptied = edit ? { edit: undefined } : { draft: EMPTY_DRAFT };
    this.set({ ...emptied, outbox: [...outbox.filter((other) => other.id !== id), outgoing] });
  }

  /** Sends `text` and leaves the box as it is. */
  suggest(text: string): void {
    this.set({
      outbox: [...this.state.outbox, { id: crypto.randomUUID(), text, files: [], status: "queued" }],
    });
  }

  mark(id: string, status: Outgoing["status"]): void {
    this.set({ outbox: this.state.outbox.map((each) => (each.id === id ? { ...each, status } : each)) });
  }

  /** Puts a message that was not sent back in the box, after whatever is there. An edit stays an edit. */
  takeBack({ id, text, files }: Outgoing, isEdit: boolean): void {
    if (isEdit) this.set({ edit: { id, text, files } });
    else this.write({ text: `${this.box.text}\n${text}`.trim(), files: [...this.box.files, ...files] });
    this.set({ outbox: this.state.outbox.filter((other) => other.id !== id) });
  }
}
