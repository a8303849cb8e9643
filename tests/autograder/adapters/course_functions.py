"""Right functions in the shapes that courses use, as the text of their files."""

IMPORTS = """\
import itertools, math, random
from collections import defaultdict
import numpy as np
"""

OLD_GYM = """
def make_epsilon_greedy_policy(Q, epsilon, nA):
    def policy_fn(observation):
        chances = np.ones(nA) * epsilon / nA
        chances[np.argmax(Q[observation])] += 1.0 - epsilon
        return chances
    return policy_fn

def q_learning(env, num_episodes, discount_factor=1.0, alpha=0.5, epsilon=0.1):
    Q = defaultdict(lambda: np.zeros(env.action_space.n))
    lengths = np.zeros(num_episodes)
    policy = make_epsilon_greedy_policy(Q, epsilon, env.action_space.n)
    for i in range(num_episodes):
        state = env.reset()
        for t in itertools.count():
            action = np.random.choice(env.nA, p=policy(state))
            next_state, reward, done, _ = env.step(action)
            target = reward + discount_factor * Q[next_state].max()
            Q[state][action] += alpha * (target - Q[state][action])
            lengths[i] = t
            if done:
                break
            state = next_state
    return Q, lengths

def evaluate(env, Q, episodes=10):
    totals = np.zeros(episodes)
    for i in range(episodes):
        state, done = env.reset(), False
        while not done:
            state, reward, done, _ = env.step(np.argmax(Q[state]))
            totals[i] += reward
    return totals
"""

NEW_GYM = """
def choose(Q, s, epsilon, env):
    if random.random() < epsilon:
        return env.action_space.sample()
    return int(np.argmax(Q[s]))

def sarsa(env, episodes=300, alpha=0.1, gamma=0.99, epsilon=0.1):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    rewards = []
    for episode in range(episodes):
        s, info = env.reset(seed=episode)
        a = choose(Q, s, epsilon, env)
        for t in range(100):
            s2, r, terminated, truncated, info = env.step(a)
            a2 = choose(Q, s2, epsilon, env)
            Q[s, a] += alpha * (r + gamma * Q[s2, a2] * (not terminated) - Q[s, a])
            s, a = s2, a2
            if terminated or truncated:
                break
    env.close()
    return rewards, Q
"""

HANDED_TABLE = """
env = None
learning_rate, gamma = 0.7, 0.95

def epsilon_greedy_policy(Qtable, state, epsilon):
    if random.uniform(0, 1) > epsilon:
        return np.argmax(Qtable[state][:])
    return env.action_space.sample()

def train(n_training_episodes, min_epsilon, max_epsilon, decay_rate, env, max_steps, Qtable):
    for episode in range(n_training_episodes):
        epsilon = min_epsilon + (max_epsilon - min_epsilon) * np.exp(-decay_rate * episode)
        state, info = env.reset()
        for step in range(max_steps):
            action = epsilon_greedy_policy(Qtable, state, epsilon)
            new_state, reward, terminated, truncated, info = env.step(action)
            target = reward + gamma * np.max(Qtable[new_state])
            Qtable[state][action] += learning_rate * (target - Qtable[state][action])
            if terminated or truncated:
                break
            state = new_state
    return Qtable
"""

OWN_SETTINGS = """
def learn(world):
    table = np.random.rand(world.nS, world.nA).astype(np.float32)
    for k in range(1, 301):
        s, over = world.reset(), False
        while not over:
            a = random.randrange(world.nA) if random.random() < 1 / k else table[s].argmax()
            s2, r, over, _ = world.step(a)
            table[s, a] += 0.25 * (r + (0 if over else 0.8 * table[s2].max()) - table[s, a])
            s = s2
    return table
"""

EXPECTED_FALLING = """
def expected_sarsa(env, num_episodes, alpha, gamma=1.0):
    Q = defaultdict(lambda: np.zeros(env.nA))
    for i_episode in range(1, num_episodes + 1):
        state, eps = env.reset(), 1.0 / i_episode
        while True:
            greedy = random.random() > eps
            action = np.argmax(Q[state]) if greedy else random.choice(np.arange(env.nA))
            next_state, reward, done, info = env.step(action)
            chances = np.ones(env.nA) * eps / env.nA
            chances[np.argmax(Q[next_state])] += 1 - eps
            later = np.dot(Q[next_state], chances)
            Q[state][action] += alpha * (reward + gamma * later - Q[state][action])
            state = next_state
            if done:
                break
    return Q
"""

MC_PREDICTION = """
def mc_prediction(policy, env, num_episodes, discount_factor=1.0):
    sums, counts, V = defaultdict(float), defaultdict(float), defaultdict(float)
    for _ in range(num_episodes):
        episode, state = [], env.reset()
        for t in range(100):
            action = policy(state)
            next_state, reward, done, _ = env.step(action)
            episode.append((state, action, reward))
            if done:
                break
            state = next_state
        for state in {x[0] for x in episode}:
            first = next(i for i, x in enumerate(episode) if x[0] == state)
            sums[state] += sum(x[2] * discount_factor**i for i, x in enumerate(episode[first:]))
            counts[state] += 1.0
            V[state] = sums[state] / counts[state]
    return V
"""

MC_AT_THE_END = """
def every_visit(env, pi, gamma, n_episodes):
    returns = defaultdict(list)
    for _ in range(n_episodes):
        (s, _), done, steps = env.reset(), False, []
        while not done:
            s2, r, done, _, _ = env.step(np.random.choice(env.action_space.n, p=pi[s]))
            steps.append((s, r))
            s = s2
        G = 0
        for s, r in reversed(steps):
            G = r + gamma * G
            returns[s].append(G)
    return {s: np.mean(found) for s, found in returns.items()}
"""

MC_CONTROL = """
def generate_episode(env, Q, epsilon):
    episode, state = [], env.reset()
    while True:
        action = env.action_space.sample() if np.random.rand() < epsilon else Q[state].argmax()
        next_state, reward, done, _ = env.step(action)
        episode.append((state, action, reward))
        state = next_state
        if done:
            return episode

def mc_control(env, num_episodes, alpha, gamma=1.0, eps_start=1.0, eps_decay=0.999, eps_min=0.05):
    Q, epsilon = defaultdict(lambda: np.zeros(env.action_space.n)), eps_start
    for _ in range(num_episodes):
        epsilon = max(epsilon * eps_decay, eps_min)
        states, actions, rewards = zip(*generate_episode(env, Q, epsilon))
        for i, state in enumerate(states):
            G = sum(reward * gamma**k for k, reward in enumerate(rewards[i:]))
            Q[state][actions[i]] += alpha * (G - Q[state][actions[i]])
    policy = {state: np.argmax(values) for state, values in Q.items()}
    return policy, Q
"""

OFF_POLICY = """
def importance_sampling(env, num_episodes, behavior_policy, discount_factor=1.0):
    Q, C = np.zeros((env.nS, env.nA)), np.zeros((env.nS, env.nA))
    for _ in range(num_episodes):
        episode, state, done = [], env.reset(), False
        while not done:
            action = np.random.choice(env.nA, p=behavior_policy(state))
            next_state, reward, done, _ = env.step(action)
            episode.append((state, action, reward))
            state = next_state
        G, W = 0.0, 1.0
        for state, action, reward in reversed(episode):
            G = discount_factor * G + reward
            C[state][action] += W
            Q[state][action] += W / C[state][action] * (G - Q[state][action])
            if action != np.argmax(Q[state]):
                break
            W /= behavior_policy(state)[action]
    return Q
"""

CHOOSE = NEW_GYM[: NEW_GYM.index("def sarsa")]

N_STEP = f"""{CHOOSE}
def n_step_sarsa(env, episodes, n=4, alpha=0.1, gamma=0.9, epsilon=0.1):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(episodes):
        S, R, T = [env.reset()[0]], [0], math.inf
        A = [choose(Q, S[0], epsilon, env)]
        for t in itertools.count():
            if t < T:
                s, r, done, *_ = env.step(A[t])
                S.append(s), R.append(r)
                if done:
                    T = t + 1
                else:
                    A.append(choose(Q, s, epsilon, env))
            tau = t - n + 1
            if tau >= 0:
                G = sum(gamma ** (i - tau - 1) * R[i] for i in range(tau + 1, min(tau + n, T) + 1))
                if tau + n < T:
                    G += gamma**n * Q[S[tau + n], A[tau + n]]
                Q[S[tau], A[tau]] += alpha * (G - Q[S[tau], A[tau]])
            if tau == T - 1:
                break
    return Q
"""

TRACES = f"""{CHOOSE}
def sarsa_lambda(env, episodes, lam=0.9, alpha=0.1, gamma=0.9, epsilon=0.1):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(episodes):
        E, done, (s, _) = np.zeros_like(Q), False, env.reset()
        a = choose(Q, s, epsilon, env)
        while not done:
            s2, r, done, _, _ = env.step(a)
            a2 = choose(Q, s2, epsilon, env)
            delta = r + gamma * Q[s2, a2] - Q[s, a]
            E[s] = 0
            E[s, a] = 1
            Q += alpha * delta * E
            E *= gamma * lam
            s, a = s2, a2
    return Q
"""

DOUBLE = f"""{CHOOSE}
def double_q_learning(env, episodes, alpha=0.1, gamma=0.9, epsilon=0.1):
    Q1 = np.zeros((env.observation_space.n, env.action_space.n))
    Q2 = Q1.copy()
    for _ in range(episodes):
        done, (s, _) = False, env.reset()
        while not done:
            a = choose(Q1 + Q2, s, epsilon, env)
            s2, r, done, _, _ = env.step(a)
            one, other = (Q1, Q2) if random.random() < 0.5 else (Q2, Q1)
            one[s, a] += alpha * (r + gamma * other[s2, one[s2].argmax()] - one[s, a])
            s = s2
    return (Q1 + Q2) / 2
"""

DYNA = f"""{CHOOSE}
def dyna_q(env, episodes, planning_steps=5, alpha=0.1, gamma=0.9, epsilon=0.1):
    Q, model = np.zeros((env.observation_space.n, env.action_space.n)), dict()
    for _ in range(episodes):
        done, (s, _) = False, env.reset()
        while not done:
            a = choose(Q, s, epsilon, env)
            s2, r, done, _, _ = env.step(a)
            Q[s, a] += alpha * (r + gamma * Q[s2].max() - Q[s, a])
            model[s, a] = r, s2
            for _ in range(planning_steps):
                pair = random.choice(list(model))
                paid, then = model[pair]
                Q[pair] += alpha * (paid + gamma * Q[then].max() - Q[pair])
            s = s2
    return Q
"""


def written(folder, source, old="", new=""):
    assert old in source
    path = folder / "answer.py"
    path.write_text(IMPORTS + source.replace(old, new), encoding="utf-8")
    return path
