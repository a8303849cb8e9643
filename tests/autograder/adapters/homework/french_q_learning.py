import numpy as np


class AgentQ:
    def __init__(self, nb_etats, nb_actions, alpha=0.2, gamma=0.9, epsilon=0.1):
        self.Q, self.nb_actions = np.zeros((nb_etats, nb_actions)), nb_actions
        self.alpha, self.gamma, self.epsilon = alpha, gamma, epsilon

    def choisir_action(self, etat):
        if np.random.rand() < self.epsilon:
            return np.random.randint(self.nb_actions)
        return self.Q[etat].argmax()

    def apprendre(self, etat, action, recompense, etat_suivant, fini):
        cible = recompense + (0 if fini else self.gamma * self.Q[etat_suivant].max())
        self.Q[etat, action] += self.alpha * (cible - self.Q[etat, action])
