import type { FastifyReply } from "fastify";

/** Runs the task once, when the answer has been sent or the connection has ended. A byte stream has only the latter. */
export function whenOver({ raw: response, request }: FastifyReply, task: () => void): void {
  const { socket } = request.raw;
  const finish = (): void => {
    socket.off("close", finish);
    response.off("finish", finish);
    task();
  };
  if (socket.destroyed) queueMicrotask(finish);
  socket.on("close", finish);
  response.on("finish", finish);
}
