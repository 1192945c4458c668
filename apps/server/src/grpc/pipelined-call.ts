import { ServerInterceptingCall } from '@grpc/grpc-js';

const UNSENT_MAX = 100;

/** grpc-js sends a message only once the last has gone out, at a system call each. This lets a few go out together. */
export class PipelinedCall extends ServerInterceptingCall {
  #unsent = 0;

  override sendMessage(message: unknown, sendNext: () => void): void {
    const hasRoom = ++this.#unsent < UNSENT_MAX;
    super.sendMessage(message, () => {
      this.#unsent -= 1;
      if (!hasRoom) sendNext();
    });
    if (hasRoom) sendNext();
  }
}
