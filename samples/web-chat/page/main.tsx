import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { CustomerPage } from "./customer-page.js";
import { ManagerPage } from "./manager-page.js";
import "./styles/base.css";
import "./styles/chat.css";
import "./styles/cards.css";

createRoot(document.getElementById("root")!).render(
  <StrictMode>{location.pathname === "/manager" ? <ManagerPage /> : <CustomerPage />}</StrictMode>,
);
