import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { CustomerPage } from "./customer/customer-page.js";
import { ManagerPage } from "./manager/manager-page.js";
import "./styles/base.css";
import "./styles/chat.css";
import "./styles/cards.css";
import "./styles/manager.css";

createRoot(document.getElementById("root")!).render(
  <StrictMode>{location.pathname === "/manager" ? <ManagerPage /> : <CustomerPage />}</StrictMode>,
);
